#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "supervisor/descriptor.h"

namespace tenstile::supervisor {

using Clock = std::chrono::steady_clock;

struct CommandLine {
  std::vector<std::string> arguments;    // The first is the path of the program.
  std::vector<std::string> environment;  // Each is NAME=value.
  std::vector<Descriptor> locks;         // The worker, and whatever it starts, hold these until they end.
};

// A worker, in a process group of its own: a signal meant for Node's group does not reach it, and whatever it
// starts can be ended with it.
class Process {
 public:
  explicit Process(CommandLine command);
  ~Process();

  int socket() const { return socket_.get(); }
  int shared_memory() const { return shared_memory_.get(); }
  // Readable when the worker has printed something. It must be drained, or the worker will block.
  int log_pipe() const { return log_pipe_.get(); }
  void drain_log();
  const std::string& log_tail() const { return log_tail_; }

  // Hangs up, gives the worker `grace` to exit, then kills its group. Returns how the worker ended.
  std::string end(Clock::duration grace);

 private:
  bool exits_within(Clock::duration patience);

  Descriptor socket_;
  Descriptor shared_memory_;
  Descriptor log_pipe_;
  std::string log_tail_;
  pid_t id_ = 0;
};

}  // namespace tenstile::supervisor
