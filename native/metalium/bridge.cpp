#include "metalium/bridge.h"

#include <flatbuffers/flatbuffers.h>
#include <nng/nng.h>
#include <nng/protocol/pair1/pair.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <thread>

#include "metalium/ttsim.h"

namespace tenstile::metalium {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Each message is a FlatBuffers table. These are its fields' offsets in the vtable.
enum Field : flatbuffers::voffset_t { kCommand = 4, kData = 6, kCore = 8, kAddress = 10, kSize = 12 };
enum class Command : int8_t { Write, Read, ReleaseReset, HoldReset, Start, Exit };

// Simulated time passes only when asked to. The SDK waits for cores by polling a few bytes and sleeping, so
// the chip runs for a while after each short read, and an idle worker costs nothing.
constexpr uint32_t kLongestPollBytes = 64;
constexpr auto kRunAfterPoll = 20ms;
constexpr uint32_t kClocksAtOnce = 100;

void check(int status) {
  if (status != 0)
    throw std::runtime_error(std::string("The simulator's socket failed: ") + nng_strerror(status));
}

class Bridge {
 public:
  explicit Bridge(const std::string& library) : chip_(library) {}

  void serve(const std::string& address) {
    chip_.power_on();
    check(nng_pair1_open(&socket_));
    check(nng_listen(socket_, address.c_str(), nullptr, 0));
    send(Command::Exit, {});  // The greeting, which waits for the SDK to connect.
    nng_msg* message = receive();
    unlink(address.substr(std::string_view("ipc://").size()).c_str());
    while (obey(*flatbuffers::GetRoot<flatbuffers::Table>(nng_msg_body(message)))) {
      nng_msg_free(message);
      message = receive();
    }
    nng_msg_free(message);
  }

 private:
  nng_msg* receive() {
    nng_msg* message = nullptr;
    while (Clock::now() < run_until_) {
      chip_.run(kClocksAtOnce);
      if (nng_recvmsg(socket_, &message, NNG_FLAG_NONBLOCK) != 0) continue;
      run_until_ = {};
      return message;
    }
    check(nng_recvmsg(socket_, &message, 0));
    return message;
  }

  void send(Command command, const std::vector<uint32_t>& words) {
    flatbuffers::FlatBufferBuilder builder;
    const auto data = builder.CreateVector(words);
    const auto table = builder.StartTable();
    builder.AddElement(kCommand, static_cast<int8_t>(command));
    builder.AddOffset(kData, data);
    builder.AddStruct(kCore, &core_);
    builder.AddElement<uint32_t>(kSize, words.size() * sizeof(uint32_t));
    builder.Finish(flatbuffers::Offset<flatbuffers::Table>(builder.EndTable(table)));
    check(nng_send(socket_, builder.GetBufferPointer(), builder.GetSize(), 0));
  }

  // Returns false when the SDK is done.
  bool obey(const flatbuffers::Table& request) {
    const auto command = static_cast<Command>(request.GetField<int8_t>(kCommand, 0));
    const auto address = request.GetField<uint64_t>(kAddress, 0);
    if (const auto* core = request.GetStruct<const Core*>(kCore)) core_ = *core;
    if (command == Command::Write) {
      const auto& words = *request.GetPointer<const flatbuffers::Vector<uint32_t>*>(kData);
      chip_.write(core_, address, std::as_bytes(std::span(words.data(), words.size())));
    } else if (command == Command::Read) {
      answer_read(address, request.GetField<uint32_t>(kSize, 0));
    } else if (command == Command::HoldReset || command == Command::ReleaseReset) {
      chip_.hold_in_reset(core_, command == Command::HoldReset);
    }
    return command != Command::Exit;
  }

  void answer_read(uint64_t address, uint32_t bytes) {
    std::vector<uint32_t> words((bytes + 3) / 4);
    chip_.read(core_, address, std::as_writable_bytes(std::span(words)));
    send(Command::Read, words);
    if (bytes <= kLongestPollBytes) run_until_ = Clock::now() + kRunAfterPoll;
  }

  Ttsim chip_;
  nng_socket socket_{};
  Core core_{};
  Clock::time_point run_until_;
};

std::string read_line(int pipe) {
  std::string line;
  for (char letter = 0; read(pipe, &letter, 1) == 1 && letter != '\n';) line += letter;
  return line;
}

}  // namespace

void start_bridge(const std::string& ttsim_library) {
  // The SDK chooses the socket's address and gives it to a script, which writes it to this pipe.
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  setenv("TENSTILE_BRIDGE_PIPE", std::to_string(ends[1]).c_str(), 1);
  std::thread([bridge = Bridge(ttsim_library), ends]() mutable {
    bridge.serve(read_line(ends[0]));
  }).detach();
}

}  // namespace tenstile::metalium
