#include "supervisor/supervisor.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <climits>

#include "worker/channel.h"

namespace tenstile::supervisor {
namespace {

using namespace std::chrono_literals;

// A worker ends by itself after a hangup. This is for one that cannot, and is longer so as not to cut it
// short.
constexpr auto kTimeToEnd = worker::kTimeToClose + 2s;
// Shared memory stays allocated between transfers, up to this much.
constexpr size_t kSharedBytesKept = 64U << 20;

// Unwinds the thread from wherever it was waiting.
struct Interruption {
  Event event;
};

// `pread` or `pwrite`: unlike a mapping they fail with an error, not a signal, when memory runs out.
template <typename Copy, typename Byte>
void copy_all(Copy copy, int file, std::span<Byte> bytes) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = checked(copy(file, &bytes[done], bytes.size() - done, done), "shared memory");
    if (count == 0) throw std::runtime_error("its shared memory was cut short");
    done += count;
  }
}

int milliseconds_until(Clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  return static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT_MAX));
}

}  // namespace

Supervisor::Supervisor(CommandLine command, std::function<void(Report)> report)
    : report_(std::move(report)),
      wake_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")),
      thread_(&Supervisor::run, this, std::move(command)) {}

Supervisor::~Supervisor() {
  close();
  thread_.join();
}

void Supervisor::submit(Request request) {
  const std::lock_guard lock(mutex_);
  submitted_ = std::move(request);
  eventfd_write(wake_.get(), 1);
}

void Supervisor::close() {
  closing_ = true;
  eventfd_write(wake_.get(), 1);
}

void Supervisor::run(CommandLine command) {
  Report last;
  try {
    Process process(std::move(command));
    last = supervise(process);
    last.log = process.log_tail();
  } catch (const std::exception& error) {
    last = {Event::NotStarted, error.what(), {}};
  }
  report_(std::move(last));
}

Report Supervisor::supervise(Process& process) {
  try {
    while (true) report_({Event::Answered, exchange(process, next_request(process)), {}});
  } catch (const Interruption& interruption) {
    // A device that has hung could not be closed.
    const Clock::duration grace = interruption.event == Event::TimedOut ? 0s : kTimeToEnd;
    return {interruption.event, process.end(grace), {}};
  } catch (const std::exception& error) {
    process.end(kTimeToEnd);
    return {Event::Lost, std::string("was given up (") + error.what() + ")", {}};
  }
}

Request Supervisor::next_request(Process& process) {
  while (true) {
    // An idle worker says nothing, so a readable socket is a closed one.
    if (wait_for_socket(process, POLLIN)) throw Interruption{Event::Lost};
    const std::lock_guard lock(mutex_);
    if (auto request = std::exchange(submitted_, std::nullopt)) return std::move(*request);
  }
}

std::string Supervisor::exchange(Process& process, const Request& request) {
  const int shared = process.shared_memory();
  const size_t shared_bytes = std::max(request.upload.size(), request.download.size());
  if (static_cast<off_t>(shared_bytes) > lseek(shared, 0, SEEK_END)) {
    checked(ftruncate(shared, shared_bytes), "shared memory");
  }
  copy_all(pwrite, shared, request.upload);

  deadline_ = Clock::now() + request.timeout;
  worker::FrameHeader header{request.message.size(), shared_bytes};
  transfer_all(process, send, POLLOUT, std::as_bytes(std::span(&header, 1)));
  transfer_all(process, send, POLLOUT, std::span(request.message));
  transfer_all(process, recv, POLLIN, std::as_writable_bytes(std::span(&header, 1)));
  if (header.message_bytes > worker::kMaxMessageBytes || header.shared_bytes > request.download.size()) {
    throw std::runtime_error("its answer was too long");
  }
  std::string answer(header.message_bytes, '\0');
  transfer_all(process, recv, POLLIN, std::span(answer));
  deadline_.reset();

  copy_all(pread, shared, request.download.first(header.shared_bytes));
  if (shared_bytes > kSharedBytesKept) checked(ftruncate(shared, kSharedBytesKept), "shared memory");
  return answer;
}

template <typename Transfer, typename Byte>
void Supervisor::transfer_all(Process& process, Transfer transfer, short readiness, std::span<Byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t moved = transfer(process.socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (moved > 0) {
      bytes = bytes.subspan(moved);
    } else if (moved < 0 && (errno == EAGAIN || errno == EINTR)) {
      wait_for_socket(process, readiness);
    } else {
      throw Interruption{Event::Lost};
    }
  }
}

// Sleeps until anything happens, and returns whether the socket is ready.
bool Supervisor::wait_for_socket(Process& process, short readiness) {
  std::array<pollfd, 3> watched{
      {{process.socket(), readiness, 0}, {process.log_pipe(), POLLIN, 0}, {wake_.get(), POLLIN, 0}}};
  poll(watched.data(), watched.size(), deadline_ ? milliseconds_until(*deadline_) : -1);
  const auto& [socket, log, wake] = watched;
  if (log.revents != 0) process.drain_log();
  if (eventfd_t ignored = 0; wake.revents != 0) eventfd_read(wake_.get(), &ignored);
  if (closing_) throw Interruption{Event::Closed};
  if (socket.revents != 0) return true;
  if (deadline_ && Clock::now() >= *deadline_) throw Interruption{Event::TimedOut};
  return false;
}

}  // namespace tenstile::supervisor
