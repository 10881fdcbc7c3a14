#include "worker/protocol.h"

#include <unistd.h>

#include <cstring>

namespace tenstile::worker {
namespace {

// The fields of a braced list are evaluated in order, which is what lets a struct be read in one expression.
class Parser {
 public:
  explicit Parser(std::span<const std::byte> bytes) : rest_(bytes) {}

  Request request(uint32_t chips) {
    Request request{up_to(chips - 1), {}};
    while (!rest_.empty()) request.commands.push_back(command());
    return request;
  }

 private:
  Command command() {
    switch (const uint32_t kind = word()) {
      case kNumberOf<Attach>:
        return Attach{};
      case kNumberOf<Allocate>:
        return allocation();
      case kNumberOf<Free>:
        return Free{word()};
      case kNumberOf<Write>:
        return Write{word()};
      case kNumberOf<Read>:
        return Read{word()};
      case kNumberOf<Build>:
        return Build{word(), program()};
      case kNumberOf<Run>:
        return launch();
      case kNumberOf<Wait>:
        return Wait{};
      case kNumberOf<Fill>:
        return Fill{word(), words()};
      case kNumberOf<Peek>:
        return Peek{word(), word()};
      case kNumberOf<KeepPlan>:
        return KeepPlan{word(), word(), list(&Parser::allocation), list(&Parser::launch)};
      case kNumberOf<RunPlan>:
        return RunPlan{word(), words()};
      case kNumberOf<DropPlan>:
        return DropPlan{word()};
      default:
        throw malformed("there is no command " + std::to_string(kind));
    }
  }

  static DriverError malformed(const std::string& reason) {
    return {"INTERNAL", "The worker got a malformed request: " + reason};
  }

  std::span<const std::byte> take(uint64_t count) {
    if (count > rest_.size()) {
      throw malformed("a field of " + std::to_string(count) + " bytes has only " +
                      std::to_string(rest_.size()) + " left");
    }
    const auto taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  uint32_t word() {
    uint32_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  template <typename Choice>
  Choice up_to(Choice last) {
    const uint32_t value = word();
    if (value > static_cast<uint32_t>(last)) throw malformed("there is no choice " + std::to_string(value));
    return static_cast<Choice>(value);
  }

  bool flag() { return up_to(true); }

  std::string text() {
    const auto bytes = take(word());
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  std::vector<uint32_t> words() {
    const auto bytes = take(uint64_t{word()} * sizeof(uint32_t));
    std::vector<uint32_t> values(bytes.size() / sizeof(uint32_t));
    if (!values.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  template <typename Item>
  std::vector<Item> list(Item (Parser::*item)()) {
    std::vector<Item> items;
    for (uint32_t left = word(); left > 0; --left) items.push_back((this->*item)());
    return items;
  }

  UnboundArguments arguments() { return {words(), words(), words(), words()}; }

  Allocate allocation() { return {word(), {word(), word(), up_to(Memory::L1)}}; }

  Run launch() { return {word(), arguments(), arguments(), arguments(), text(), words()}; }

  CircularBuffer circular_buffer() { return {word(), up_to(TileFormat::Bfp4B), word(), flag()}; }

  std::optional<ComputeKernel> compute_kernel() {
    if (!flag()) return std::nullopt;
    return ComputeKernel{text(), up_to(Fidelity::HiFi4), flag(), flag()};
  }

  CompileArguments compile_arguments() { return {words(), words(), words()}; }

  Program program() {
    return {{word(), word()},   list(&Parser::circular_buffer), word(), text(), text(), compute_kernel(),
            compile_arguments()};
  }

  std::span<const std::byte> rest_;
};

struct Encoder {
  void word(uint32_t value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); }

  void wide(uint64_t value) {
    word(value);
    word(value >> 32);
  }

  void text(std::string_view value) {
    word(value.size());
    bytes += value;
  }

  void words(const std::vector<uint32_t>& values) {
    word(values.size());
    for (const uint32_t value : values) word(value);
  }

  void description(const ChipInfo& info) {
    word(getpid());
    word(static_cast<uint32_t>(info.chip));
    word(info.grid.columns);
    word(info.grid.rows);
    words(info.noc_columns);
    words(info.noc_rows);
    wide(info.l1_bytes);
    wide(info.dram_bytes);
    text(info.sdk_version);
    word(info.l1_banks);
    word(info.cores_near_dram.size());
    for (const auto& [column, row] : info.cores_near_dram) {
      word(column);
      word(row);
    }
  }

  std::string bytes;
};

}  // namespace

Request parse_request(std::span<const std::byte> bytes, uint32_t chips) {
  return Parser(bytes).request(chips);
}

std::string encode_answer(const Answer& answer) {
  Encoder encoder;
  encoder.word(answer.error.has_value());
  if (answer.error) {
    encoder.text(answer.error->code);
    encoder.text(answer.error->what());
  }
  encoder.word(answer.info.has_value());
  if (answer.info) encoder.description(*answer.info);
  encoder.word(answer.counters.size());
  for (const auto& [name, total] : answer.counters) {
    encoder.text(name);
    encoder.wide(total);
  }
  return std::move(encoder.bytes);
}

}  // namespace tenstile::worker
