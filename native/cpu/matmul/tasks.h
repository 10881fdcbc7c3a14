#pragma once

#include "cpu/problem.h"
#include "host/memory.h"

namespace tenstile::cpu::TENSTILE_ISA {

// In multiply-adds. Less than this is done before another thread could be told of it.
inline constexpr double kLeastTaskWork = 1 << 18;

// Calls `work(item, scratch, thread)` for each item below `items`, several to a task if they are small.
template <typename Work>
TENSTILE_INLINE void share_out(const Threads& threads, int64_t items, double work_per_item,
                               int64_t scratch_bytes, const Work& work) {
  const int64_t per_task = most(1, static_cast<int64_t>(kLeastTaskWork / work_per_item));
  threads.for_each(divide_up(items, per_task), [&](int64_t task, int thread) {
    const host::Block scratch(scratch_bytes);
    for (int64_t item = task * per_task; item < least(items, (task + 1) * per_task); ++item) {
      work(item, scratch.data(), thread);
    }
  });
}

}  // namespace tenstile::cpu::TENSTILE_ISA
