// A worker with two chips and no device. Its buffers are host memory, and a program's reader source names
// what a launch does.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "worker/serve.h"

namespace {

using namespace std::chrono_literals;
using namespace tenstile::worker;

constexpr uint64_t kDramBytes = 1U << 27;

class MockDriver : public Driver {
 public:
  // Closing takes a moment, as on a card, and is noted in the file that MOCK_CLOSINGS names.
  ~MockDriver() override {
    const char* path = std::getenv("MOCK_CLOSINGS");
    if (!path) return;
    std::this_thread::sleep_for(20ms);
    std::ofstream(path, std::ios::app) << "closed\n";
  }

  ChipInfo info() const override {
    return {Chip::Blackhole, {2, 1}, {1, 2}, {5}, 1024, uint64_t{1} << 33, "mock", 2, {{1, 0}}};
  }

  // A buffer's address is its id.
  uint32_t allocate(BufferId id, const BufferLayout& layout) override {
    if (layout.bytes() > kDramBytes) throw DriverError("OUT_OF_MEMORY", "The mock is full");
    buffers_[id].resize(layout.bytes());
    return id;
  }

  void free(BufferId id) override { buffers_.erase(id); }

  void write(BufferId id, std::span<const std::byte> bytes) override {
    std::copy(bytes.begin(), bytes.end(), buffers_[id].begin());
  }

  void read(BufferId id, std::span<std::byte> into) override {
    std::copy(buffers_[id].begin(), buffers_[id].end(), into.begin());
  }

  void build(ProgramId id, const Program& program) override { actions_[id] = program.reader; }

  void launch(const Launch& launch) override {
    const std::string& action = actions_[launch.program];
    if (action == "add") add(launch.reader.common);
    if (action == "chatter") chatter();
    if (action == "crash") crash();
    if (action == "dawdle") dawdle();
    if (action == "hang") hang();
    if (action == "throw") throw std::runtime_error("unheard of");
  }

  void wait() override {}

  std::map<std::string, uint64_t> counters() const override { return {{"buffers", buffers_.size()}}; }

 private:
  void add(const std::vector<uint32_t>& arguments) {
    for (std::byte& byte : buffers_.at(arguments.at(0))) {
      byte = static_cast<std::byte>(static_cast<uint32_t>(byte) + arguments.at(1));
    }
  }

  static void chatter() {
    for (int line = 0; line < 50000; ++line) std::printf("line %d\n", line);
  }

  static void crash() {
    std::puts("about to crash");
    std::abort();
  }

  // The child shows a test that the call has begun, and the test ends the call by killing it.
  static void dawdle() {
    const pid_t child = fork();
    if (child == 0) execlp("sleep", "sleep", "100", nullptr);
    waitpid(child, nullptr, 0);
  }

  // The child stands for a compiler that the SDK has started.
  static void hang() {
    std::puts("about to hang");
    if (fork() == 0) execlp("sleep", "sleep", "100", nullptr);
    while (true) pause();
  }

  std::map<BufferId, std::vector<std::byte>> buffers_;
  std::map<ProgramId, std::string> actions_;
};

}  // namespace

int main(int count, char** arguments) {
  const auto open = [&] {
    if (count > 1) throw DriverError("DEVICE_BUSY", arguments[1]);
    Drivers drivers(2);
    for (auto& driver : drivers) driver = std::make_unique<MockDriver>();
    return drivers;
  };
  // Only the tests of closing wait for a call.
  return serve_board(open, std::getenv("MOCK_CLOSINGS") ? kTimeToClose : 200ms);
}
