#include "worker/serve.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <deque>
#include <string_view>
#include <system_error>
#include <thread>
#include <tuple>

#include "worker/channel.h"
#include "worker/executor.h"

namespace tenstile::worker {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> busy{true};

void discard_signals_to_node() {
  // Ignoring a signal drops it if it is pending.
  for (const int number : kSignalsToNode) std::signal(number, std::signal(number, SIG_IGN));
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

// The socket closes however Node ends. This runs on a thread of its own, as the main one may be stuck in a
// hung kernel. The worker leads its process group, so any compiler that it started goes with it.
void die_after_hangup(std::chrono::milliseconds patience) {
  pollfd socket{kSocketDescriptor, POLLRDHUP, 0};
  while (poll(&socket, 1, -1) < 1) continue;
  std::this_thread::sleep_for(busy ? patience : kTimeToClose);
  kill(-getpid(), SIGKILL);
  _exit(1);
}

void hang_up() { shutdown(kSocketDescriptor, SHUT_RDWR); }

void hang_up_at_signal(int /*number*/) {
  constexpr std::string_view kNote = "A signal asked the worker to end\n";
  std::ignore = write(STDERR_FILENO, kNote.data(), kNote.size());
  hang_up();
}

// Repeats `send` or `recv` until all of `bytes` has moved. Returns false once the addon has hung up.
template <typename Transfer, typename Byte>
bool transfer_all(Transfer transfer, std::span<Byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t moved = transfer(kSocketDescriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    bytes = bytes.subspan(moved);
  }
  return true;
}

bool receive_request(FrameHeader& header, std::vector<std::byte>& request) {
  if (!transfer_all(recv, std::as_writable_bytes(std::span(&header, 1)))) return false;
  if (header.message_bytes > kMaxMessageBytes) throw std::length_error("The request is too long");
  request.resize(header.message_bytes);
  return transfer_all(recv, std::span(request));
}

void send_answer(const Answer& answer) {
  std::string frame = encode_answer(answer);
  const FrameHeader header{frame.size(), answer.shared_bytes};
  frame.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
  transfer_all(send, std::span(frame));
}

// The addon sizes the file. The mapping only grows, and lasts as long as the process.
std::span<std::byte> map_shared_memory(uint64_t bytes) {
  static std::span<std::byte> mapping;
  if (bytes == 0) return {};
  struct stat file{};
  if (fstat(kSharedMemoryDescriptor, &file) != 0 || bytes > static_cast<uint64_t>(file.st_size)) {
    throw std::length_error("The request names more shared memory than there is");
  }
  if (bytes > mapping.size()) {
    if (!mapping.empty()) munmap(mapping.data(), mapping.size());
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, kSharedMemoryDescriptor, 0);
    if (start == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "Mapping shared memory");
    mapping = {static_cast<std::byte*>(start), bytes};
  }
  return mapping.first(bytes);
}

template <typename Respond>
void answer_until_hangup(const Respond& respond) {
  FrameHeader header;
  std::vector<std::byte> request;
  busy = false;
  while (receive_request(header, request)) {
    busy = true;
    const Answer answer = respond(request, map_shared_memory(header.shared_bytes));
    busy = false;
    send_answer(answer);
  }
}

void answer_for(const Drivers& drivers) {
  std::deque<Executor> executors;
  for (const auto& driver : drivers) executors.emplace_back(*driver);
  answer_until_hangup([&](const auto& bytes, auto shared) {
    try {
      Request request = parse_request(bytes, executors.size());
      return executors[request.chip].execute(std::move(request.commands), shared);
    } catch (const DriverError& malformed) {
      return Answer{malformed, {}, {}};
    }
  });
}

}  // namespace

int serve(const std::function<std::unique_ptr<Driver>()>& open) {
  const auto open_one = [&] {
    Drivers drivers;
    drivers.push_back(open());
    return drivers;
  };
  return serve_board(open_one, 0s);
}

int serve_board(const std::function<Drivers()>& open, std::chrono::milliseconds patience) {
  for (const int descriptor : {kSocketDescriptor, kSharedMemoryDescriptor}) {
    if (fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0) continue;
    std::fputs("This program is started by tenstile, not by hand.\n", stderr);
    return 2;
  }
  discard_signals_to_node();
  if (patience > 0s) {
    for (const int number : kSignalsToNode) std::signal(number, hang_up_at_signal);
  }
  // A crash must not lose the last lines of the log, and a log that nobody reads must not be fatal.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::signal(SIGPIPE, [](int) {});
  std::thread(die_after_hangup, patience).detach();

  Drivers drivers;
  try {
    drivers = open();
    answer_for(drivers);
    return 0;
  } catch (const DriverError& error) {
    answer_until_hangup([&](const auto&, auto) { return Answer{error, {}, {}}; });
    return 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    if (patience == 0s) _exit(1);
    hang_up();  // Closing a device in an unknown state can hang, so this starts the clock.
    return 1;
  }
}

}  // namespace tenstile::worker
