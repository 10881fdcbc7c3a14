#pragma once

#include <memory>
#include <vector>

#include "cpu/interpreter/expression.h"
#include "host/memory.h"

namespace tenstile::cpu {

// The block interpreter: runs an expression step by step over a block of elements. It belongs to one thread.
class Evaluator {
 public:
  // `size` is the number of positions that there are.
  Evaluator(const Expression& expression, int64_t size);

  struct Request {
    int64_t position;
    // At most kBlock.
    int64_t count;
    const std::byte* anchor = nullptr;
    // Room for exactly `count` values, where the result may be put.
    std::byte* destination = nullptr;
    // How much further on the next request will be, if it does not follow at once.
    int64_t lead = 0;
  };

  // Returns where the values are. With no destination, they may be read up to a multiple of kWidestVector.
  const std::byte* evaluate(const Request& request);

 private:
  std::byte* block_of(const Step& step) const { return scratch_.data() + step.block * block_bytes_; }
  const std::byte* load(const Access& access, const Request& request, std::byte* block);
  void apply(const Step& step, std::byte* block, int64_t count);
  void expect(const std::byte* values, int64_t value_bytes, const Request& request);

  const Expression& expression_;
  const int64_t block_bytes_;
  const host::Block scratch_;
  std::vector<const std::byte*> values_;
  const bool is_large_;
  // What the next request will touch, and has not been prefetched yet.
  std::vector<const std::byte*> upcoming_;
};

// An evaluator for each thread, made when that thread first needs it.
class Evaluators {
 public:
  Evaluators(const Expression& expression, int64_t size, const Threads& threads)
      : expression_(expression), size_(size), evaluators_(threads.count()) {}

  Evaluator& operator[](int thread) {
    if (!evaluators_[thread]) evaluators_[thread] = std::make_unique<Evaluator>(expression_, size_);
    return *evaluators_[thread];
  }

 private:
  const Expression& expression_;
  const int64_t size_;
  std::vector<std::unique_ptr<Evaluator>> evaluators_;
};

}  // namespace tenstile::cpu
