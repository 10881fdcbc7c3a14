// The plans that a worker keeps: their launches, their temporaries, and their traces.
#pragma once

#include <list>
#include <unordered_map>

#include "worker/resources.h"

namespace tenstile::worker {

// A plan that ran lately is warm: it holds its temporaries in DRAM, and its traces. It can lose both at any
// time between runs. Its temporaries in L1 last for one run, since they would be in the way of other plans.
class Plans {
 public:
  Plans(Driver& driver, Resources& resources) : driver_(driver), resources_(resources) {}

  void keep(KeepPlan description);
  void run(const RunPlan& command);
  // Does nothing for a plan that does not exist.
  void drop(PlanId id);
  void drop_all();

  // Takes a step that needs memory. If there is none, the warm plans give theirs back, and it is taken again.
  template <typename Step>
  void with_room(const Step& step) {
    try {
      step();
    } catch (const DriverError& error) {
      if (error.code != "OUT_OF_MEMORY" || warm_.empty()) throw;
      while (!warm_.empty()) cool(*warm_.back());
      step();
    }
  }

  size_t count() const { return plans_.size(); }
  uint64_t replays() const { return replays_; }

 private:
  // Launches differ only in their buffers' addresses, so a trace is right for a run that has the very same
  // ones.
  struct Binding {
    std::vector<uint32_t> addresses;
    std::unique_ptr<Trace> trace;
    bool was_recorded = false;
  };

  struct Plan {
    KeepPlan description;
    uint64_t dram_bytes = 0;  // Of its temporaries.
    std::unordered_map<uint32_t, BufferId> operands;
    std::list<Binding> bindings;  // Those of its last runs, the latest first.
  };

  void allocate_temporaries(const Plan& plan);
  std::vector<uint32_t> addresses_of(const Plan& plan) const;
  std::vector<Launch> bind(const Plan& plan, const std::vector<uint32_t>& addresses) const;
  void launch(Plan& plan);
  void keep_warm(Plan& plan);
  void cool(Plan& plan);

  Driver& driver_;
  Resources& resources_;
  std::unordered_map<PlanId, Plan> plans_;
  std::list<Plan*> warm_;  // The latest first. The one that is running is not among them.
  uint64_t replays_ = 0;
};

}  // namespace tenstile::worker
