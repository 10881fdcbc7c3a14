#include <cstring>

#include "cpu/heads/heads.h"
#include "cpu/instruction_set.h"

namespace tenstile::cpu {
namespace {

class Normalizer {
 public:
  Normalizer(const NormalizeKernel& kernel, const Threads& threads)
      : kernel_(kernel),
        writer_(kernel.body, threads),
        inputs_(kernel.input, kernel.body.size, writer_.threads()) {}

  void run() {
    constexpr int64_t kOwnSteps = 4;
    const int64_t steps =
        kOwnSteps + std::ssize(kernel_.input.steps) + std::ssize(kernel_.body.expression.steps);
    const int64_t together = most(1, kBlock / length_);
    writer_.share(
        kernel_.body.size / length_, length_ * steps, together, [&](int64_t first, int64_t end, int thread) {
          const host::Block scratch(together * length_ * bytes_);
          for (int64_t row = first; row < end; row += together) {
            normalize_rows(row * length_, least(together, end - row) * length_, scratch.data(), thread);
          }
        });
  }

 private:
  const std::byte* input_at(int64_t position, int64_t count, std::byte* scratch, int thread) {
    if (kernel_.input.is_only(Step::Kind::kLoad)) {
      if (const std::byte* in_place = kernel_.input.loads[0].adjacent(position, count)) return in_place;
    }
    for (int64_t done = 0; done < count; done += kBlock) {
      const int64_t some = least(kBlock, count - done);
      std::byte* const to = scratch + done * bytes_;
      const std::byte* values =
          inputs_[thread].evaluate({.position = position + done, .count = some, .destination = to});
      if (values != to) std::memcpy(to, values, some * bytes_);
    }
    return scratch;
  }

  void normalize_rows(int64_t position, int64_t count, std::byte* scratch, int thread) {
    const Body& body = kernel_.body;
    const std::byte* from = input_at(position, count, scratch, thread);
    std::byte* const output = body.output.adjacent(position, count);
    const bool is_direct = output != nullptr && body.expression.is_only(Step::Kind::kHead);
    std::byte* const to = is_direct ? output : scratch;
    const std::byte* const upcoming =
        (output != nullptr ? output : scratch) + (is_direct ? length_ * bytes_ : 0);
    for (int64_t at = 0; at < count * bytes_; at += length_ * bytes_)
      normalize_row(from + at, to + at, upcoming + at);
    if (!is_direct) writer_.write(position, count, scratch, thread);
  }

  void normalize_row(const void* from, void* to, const void* upcoming) const {
    if (kernel_.lane == DType::kF64) {
      return normalize_carefully(kernel_.how, static_cast<const double*>(from), static_cast<double*>(to));
    }
    active_instruction_set().normalize_row(kernel_.how, static_cast<const float*>(from),
                                           static_cast<float*>(to), upcoming);
  }

  const NormalizeKernel& kernel_;
  const int64_t length_ = kernel_.how.length;
  const int64_t bytes_ = bytes_of(kernel_.lane);
  BodyWriter writer_;
  Evaluators inputs_;
};

}  // namespace

void run_kernel(const NormalizeKernel& kernel, const Threads& threads) { Normalizer(kernel, threads).run(); }

}  // namespace tenstile::cpu
