#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <thread>

#include "supervisor/process.h"

namespace tenstile::supervisor {

// The caller keeps the memory of both spans alive until the request's report.
struct Request {
  std::string message;
  std::span<const std::byte> upload;
  std::span<std::byte> download;
  Clock::duration timeout;
};

enum class Event { Answered, Closed, Lost, TimedOut, NotStarted };

// Any event but Answered is the last, and comes when the worker and its descriptors are gone.
struct Report {
  Event event;
  std::string message;  // The worker's answer, or what became of the worker.
  std::string log;
};

// Starts a worker and talks to it, one request at a time, on a thread of its own.
class Supervisor {
 public:
  Supervisor(CommandLine command, std::function<void(Report)> report);
  ~Supervisor();

  void submit(Request request);
  // Abandons any request. The worker gets the time to close its device.
  void close();

 private:
  void run(CommandLine command);
  Report supervise(Process& process);
  Request next_request(Process& process);
  std::string exchange(Process& process, const Request& request);
  template <typename Transfer, typename Byte>
  void transfer_all(Process& process, Transfer transfer, short readiness, std::span<Byte> bytes);
  bool wait_for_socket(Process& process, short readiness);

  std::function<void(Report)> report_;
  Descriptor wake_;
  std::mutex mutex_;
  std::optional<Request> submitted_;
  std::atomic<bool> closing_{false};
  std::optional<Clock::time_point> deadline_;  // Set while a request is under way.
  std::thread thread_;
};

}  // namespace tenstile::supervisor
