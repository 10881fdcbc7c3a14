#pragma once

#include "worker/plans.h"
#include "worker/resources.h"

namespace tenstile::worker {

// Runs commands on a driver, which it shields from transfers of the wrong size.
class Executor {
 public:
  explicit Executor(Driver& driver) : driver_(driver), resources_(driver), plans_(driver, resources_) {}
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  Answer execute(std::vector<Command> commands, std::span<std::byte> shared);

 private:
  void run(const Attach& command);
  void run(const Allocate& command);
  void run(const Free& command);
  void run(const Write& command);
  void run(const Read& command);
  void run(const Fill& command);
  void run(const Peek& command);
  void run(const Build& command);
  void run(const Run& command);
  void run(const Wait& command);
  void run(KeepPlan& command);
  void run(const RunPlan& command);
  void run(const DropPlan& command);

  template <typename Step>
  void attempt(const Step& step);
  std::span<std::byte> shared_for(BufferId id) const;
  std::vector<std::byte> zeros_for(BufferId id) const;

  Driver& driver_;
  Resources resources_;
  Plans plans_;
  std::span<std::byte> shared_;
  Answer answer_;
};

}  // namespace tenstile::worker
