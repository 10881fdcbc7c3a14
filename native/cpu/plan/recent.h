// A model runs the same long plan for each token, and decoding it anew would add a twentieth to a small one's
// time.
#pragma once

#include "cpu/plan/plan.h"

namespace tenstile::cpu {

// A plan on loan from the few that ran last, or else a new one.
class RecentPlan {
 public:
  // Copies the words if they are new, so that what is checked cannot change.
  explicit RecentPlan(std::span<const double> words);

  // Checks it against the buffers, runs it, and keeps it for the next. Only once.
  void run(std::span<const Slot> buffers, const Threads& threads);

  struct Entry;

 private:
  std::shared_ptr<Entry> entry_;
};

}  // namespace tenstile::cpu
