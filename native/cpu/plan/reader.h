#pragma once

#include <span>

#include "cpu/plan/plan.h"

namespace tenstile::cpu {

// Throws unless a plan keeps this rule.
void require(bool holds, const char* rule);

// A product of sizes, which must not be too large to count.
int64_t times(int64_t a, int64_t b);

// Reads and checks the parts that kernels are made of. lib/backends/cpu/encode.ts writes them.
class PlanReader {
 public:
  // Reads the slots into `plan`.
  PlanReader(std::span<const double> words, std::span<const Slot> buffers, Plan& plan);

  bool is_done() const { return words_.empty(); }

  double number();
  int64_t integer(int64_t least, int64_t most);
  int64_t size(int64_t least = 1);
  bool flag() { return integer(0, 1) == 1; }
  DType dtype() { return static_cast<DType>(integer(0, host::kDTypeCount - 1)); }
  const Fold& fold();

  // Counts as a use by the kernel that is being read.
  const Slot& slot();
  // The same, of a slot that is exactly `size` elements.
  const Slot& whole(DType dtype, int64_t size);
  Contiguous contiguous(DType dtype, int64_t size);
  // A walk of just this shape.
  Walk shaped(std::span<const int64_t> shape);
  // For a lookup.
  Walk indices(int64_t count);
  // Its last axis has `length` elements, and the others make `count` such lines.
  Walk lines(int64_t count, int64_t length);
  // `[...batches, rows, columns]`
  Walk matrices(const Batches& batches, int64_t rows, int64_t columns);
  // `anchor_bytes` is 0 where there is no anchor.
  Expression expression(int64_t size, int64_t value_bytes, int64_t anchor_bytes = 0);
  Body body(int64_t size, int64_t anchor_bytes);

 private:
  // `reach` is the axis of a lookup, which also has to stay inside the slot.
  Walk walk(int64_t size, Axis reach = {1, 0});
  Access access(int64_t size);
  Step step(Expression& expression, int64_t size, int64_t anchor_bytes);
  void read_constant(Step& step);
  void read_instruction(Step& step, const std::vector<Step>& earlier);

  std::span<const double> words_;
  Plan& plan_;
  // For each slot, its place among the plan's temporaries.
  std::vector<int64_t> temporary_of_;
};

}  // namespace tenstile::cpu
