#pragma once

#include "cpu/problem.h"
#include "host/memory.h"

namespace tenstile::cpu::TENSTILE_ISA {

// In multiply-adds. Less than this is done before another thread could be told of it.
inline constexpr double kLeastTaskWork = 1 << 18;
// Spare pieces let the other threads make up for a slow one.
inline constexpr int64_t kPiecesPerThread = 4;

// An axis in nearly equal parts, each a whole number of units.
struct Cut {
  int64_t length, unit, parts;

  TENSTILE_INLINE int64_t start(int64_t part) const {
    return least(length, divide_up(length, unit) * part / parts * unit);
  }
  TENSTILE_INLINE int64_t size(int64_t part) const { return start(part + 1) - start(part); }
  TENSTILE_INLINE int64_t largest() const { return divide_up(divide_up(length, unit), parts) * unit; }

  TENSTILE_INLINE void refine(int64_t wanted, int64_t least_size) {
    parts = most(parts, least(wanted, length / most(unit, least_size)));
  }
};

struct Grid {
  Cut rows, columns;
  TENSTILE_INLINE int64_t pieces() const { return rows.parts * columns.parts; }
};

// Calls `work(item, scratch, thread)` for each item below `items`, several to a task if they are small.
template <typename Work>
TENSTILE_INLINE void share_out(const Threads& threads, int64_t items, double work_per_item,
                               int64_t scratch_bytes, const Work& work) {
  const int64_t per_task = most(1, static_cast<int64_t>(kLeastTaskWork / work_per_item));
  threads.for_each(divide_up(items, per_task), [&](int64_t task, int thread) {
    const host::Block scratch(scratch_bytes, thread);
    for (int64_t item = task * per_task; item < least(items, (task + 1) * per_task); ++item) {
      work(item, scratch.data(), thread);
    }
  });
}

}  // namespace tenstile::cpu::TENSTILE_ISA
