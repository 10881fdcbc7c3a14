// Each kind of kernel, shared out among threads. No result depends on how many there are.
#pragma once

#include "cpu/instruction_set.h"
#include "cpu/interpreter/evaluator.h"
#include "cpu/plan/plan.h"

namespace tenstile::cpu {

void run_kernel(const ElementwiseKernel& kernel, const Threads& threads);
void run_kernel(const ReduceKernel& kernel, const Threads& threads);
void run_kernel(const NormalizeKernel& kernel, const Threads& threads);
void run_kernel(const MatmulKernel& kernel, const Threads& threads);
void run_kernel(const AttentionKernel& kernel, const Threads& threads);
void run_kernel(const PackKernel& kernel, const Threads& threads);
void run_kernel(const QuantizeKernel& kernel, const Threads& threads);
void run_kernel(const DequantizeKernel& kernel, const Threads& threads);
void run_kernel(const QuantizedMatmulKernel& kernel, const Threads& threads);
void run_kernel(const ConvKernel& kernel, const Threads& threads);
void run_kernel(const SortKernel& kernel, const Threads& threads);

inline void run_kernel(const CumsumKernel& kernel, const Threads& threads) {
  active_instruction_set().cumsum({kernel.terms.dtype, kernel.outer, kernel.length, kernel.inner,
                                   kernel.terms.start(), kernel.totals->data},
                                  threads);
}

inline void run_kernel(const TileKernel& kernel, const Threads& threads) {
  layout::change_layout(kernel.tiling, kernel.direction, kernel.row_major->data, kernel.tiles->data, threads);
}

// Under this, copying rows together costs less than interpreting each alone.
inline constexpr int64_t kShortestRow = 128;

// The store counts as one.
inline int64_t steps_of(const Body& body) { return std::ssize(body.expression.steps) + 1; }

// Does nothing, and says so, unless an operand or the output runs across the body's rows.
bool write_if_transposed(const Body& body, const Threads& threads);

// Evaluates a kernel's body and stores it.
class BodyWriter {
 public:
  BodyWriter(const Body& body, const Threads& threads);

  // One for a scatter, where the last of two writes to an element has to win.
  const Threads& threads() const { return threads_; }

  // `anchor` holds `count` values, if there is an anchor. `lead` is as in Evaluator::Request.
  void write(int64_t position, int64_t count, const std::byte* anchor, int thread, int64_t lead = 0);

  // Calls `work(first, end, thread)` on ranges that cover `units` pieces of work, each about `steps` steps on
  // single elements. A range is long enough to be worth a thread's waking, and starts at a multiple of
  // `grain`.
  template <typename Work>
  void share(int64_t units, int64_t steps, int64_t grain, const Work& work) const {
    constexpr int64_t kStepsWorthWaking = 1 << 17;
    constexpr int64_t kTasksPerThread = 16;
    const int64_t even = units / (threads_.count() * kTasksPerThread);
    const int64_t each = round_up(most(divide_up(kStepsWorthWaking, steps), even), grain);
    threads_.for_each(divide_up(units, each), [&](int64_t task, int thread) {
      work(task * each, least(units, (task + 1) * each), thread);
    });
  }

 private:
  const Body& body_;
  const Threads threads_;
  // Blocks end at multiples of this, so that each operand can be read where it lies.
  int64_t row_;
  int64_t anchor_bytes_ = 0;
  Evaluators evaluators_;
};

}  // namespace tenstile::cpu
