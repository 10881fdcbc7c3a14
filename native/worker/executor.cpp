#include "worker/executor.h"

#include <cstring>
#include <utility>

namespace tenstile::worker {
namespace {

using std::to_string;

constexpr uint64_t kLargestSmallBuffer = 1U << 20;

bool gives_back(const Command& command) {
  return std::holds_alternative<Free>(command) || std::holds_alternative<DropPlan>(command);
}

}  // namespace

// Any other exception leaves the device in an unknown state, and so ends the worker.
template <typename Step>
void Executor::attempt(const Step& step) {
  try {
    step();
  } catch (const DriverError& error) {
    if (!answer_.error) answer_.error = error;
  } catch (const std::bad_alloc&) {
    if (!answer_.error) answer_.error.emplace("OUT_OF_MEMORY", "The worker ran out of host memory");
  }
}

Answer Executor::execute(std::vector<Command> commands, std::span<std::byte> shared) {
  shared_ = shared;
  for (Command& command : commands) {
    if (answer_.error && !gives_back(command)) continue;
    attempt([&] { std::visit([this](auto& known) { run(known); }, command); });
  }
  answer_.counters = driver_.counters();
  answer_.counters["plans"] = plans_.count();
  answer_.counters["replays"] = plans_.replays();
  return std::exchange(answer_, {});
}

void Executor::run(const Attach& /*command*/) {
  plans_.drop_all();
  resources_.free_all();
  answer_.info = driver_.info();
}

void Executor::run(const Allocate& command) {
  plans_.with_room([&] { resources_.allocate(command); });
}

void Executor::run(const Free& command) { resources_.free(command.buffer); }

void Executor::run(const Write& command) { driver_.write(command.buffer, shared_for(command.buffer)); }

void Executor::run(const Read& command) {
  driver_.read(command.buffer, shared_for(command.buffer));
  answer_.shared_bytes = shared_.size();
}

void Executor::run(const Fill& command) {
  std::vector<std::byte> bytes = zeros_for(command.buffer);
  uint64_t end = 0;
  for (std::span rest(command.runs); !rest.empty();) {
    if (rest.size() < 2 || rest[1] > rest.size() - 2) throw invalid("A run of words is cut short");
    const auto words = rest.subspan(2, rest[1]);
    const uint64_t start = end + uint64_t{rest[0]} * sizeof(uint32_t);
    end = start + words.size_bytes();
    if (end > bytes.size())
      throw invalid("A run of words ends past its buffer of " + to_string(bytes.size()));
    std::memcpy(bytes.data() + start, words.data(), words.size_bytes());
    rest = rest.subspan(2 + words.size());
  }
  driver_.write(command.buffer, bytes);
}

void Executor::run(const Peek& command) {
  std::vector<std::byte> bytes = zeros_for(command.buffer);
  const auto room = shared_.subspan(answer_.shared_bytes);
  if (command.bytes > std::min(bytes.size(), room.size())) {
    throw invalid("Cannot read " + to_string(command.bytes) + " bytes from a buffer of " +
                  to_string(bytes.size()) + " into " + to_string(room.size()));
  }
  driver_.read(command.buffer, bytes);
  std::copy_n(bytes.begin(), command.bytes, room.begin());
  answer_.shared_bytes += command.bytes;
}

void Executor::run(const Build& command) { resources_.build(command.id, command.program); }

void Executor::run(const Run& command) {
  const Launch launch = resources_.bind(command, [&](BufferId id) { return resources_.buffer(id).address; });
  plans_.with_room([&] { launch_named(driver_, launch); });
}

void Executor::run(const Wait& /*command*/) { driver_.wait(); }

void Executor::run(KeepPlan& command) { plans_.keep(std::move(command)); }

void Executor::run(const RunPlan& command) { plans_.run(command); }

void Executor::run(const DropPlan& command) { plans_.drop(command.id); }

std::span<std::byte> Executor::shared_for(BufferId id) const {
  const uint64_t bytes = resources_.buffer(id).bytes;
  if (bytes != shared_.size()) {
    throw invalid("A transfer of " + to_string(shared_.size()) + " bytes does not match its buffer of " +
                  to_string(bytes));
  }
  return shared_;
}

std::vector<std::byte> Executor::zeros_for(BufferId id) const {
  const uint64_t bytes = resources_.buffer(id).bytes;
  if (bytes > kLargestSmallBuffer) throw invalid("A buffer of " + to_string(bytes) + " bytes is not small");
  return std::vector<std::byte>(bytes);
}

}  // namespace tenstile::worker
