#include <cstring>
#include <string_view>

#include "cpu/anchors/anchors.h"
#include "cpu/instruction_set.h"

namespace tenstile::cpu {
namespace {

// Where a step's values lie, if it loads the same row of f32 for every row.
const float* repeated_row(const Body& body, int step, int64_t length) {
  const Expression& expression = body.expression;
  if (expression.steps[step].kind != Step::Kind::kLoad) return nullptr;
  const Access& access = expression.loads[expression.steps[step].load];
  const Walk& walk = access.walk;
  // A row that falls back to f64 is stored before its weight is read.
  if (walk.slot == body.output.walk.slot) return nullptr;
  const bool repeats = walk.rank == 1 || (walk.rank == 2 && walk.axes[0].stride == 0);
  if (!repeats || access.lookup || walk.dtype != DType::kF32 || walk.inner().length != length) return nullptr;
  return reinterpret_cast<const float*>(access.adjacent(0, length));
}

// A body that can be done in the last sweep over a row: nothing at all, or a norm's weight and bias.
std::optional<Affine> affine_of(const NormalizeKernel& kernel) {
  const Expression& body = kernel.body.expression;
  if (body.is_only(Step::Kind::kAnchor)) return Affine{};
  const Step& last = body.steps.back();
  const bool is_norm = kernel.how.op == NormalizeOp::kLayerNorm || kernel.how.op == NormalizeOp::kRmsNorm;
  if (!is_norm || kernel.compute_type != DType::kF32 || last.kind != Step::Kind::kInstruction)
    return std::nullopt;
  const std::string_view name = last.instruction->name;
  if ((name != "mul" && name != "mulAdd") || body.steps[last.operands[0]].kind != Step::Kind::kAnchor)
    return std::nullopt;
  const auto row = [&](int operand) {
    return repeated_row(kernel.body, last.operands[operand], kernel.how.length);
  };
  const Affine affine{row(1), name == "mulAdd" ? row(2) : nullptr};
  if (affine.weight == nullptr || (name == "mulAdd" && affine.bias == nullptr)) return std::nullopt;
  return affine;
}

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
    const int64_t unit = length_ <= longest_short_row(kWidestVector) ? kShortRowsAtOnce : 1;
    const int64_t together = round_up(most(1, kBlock / length_), unit);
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
    const bool is_direct = output != nullptr && affine_;
    const Affine affine = is_direct ? *affine_ : Affine{};
    std::byte* const to = is_direct ? output : scratch;
    const std::byte* const upcoming = output != nullptr ? output + count * bytes_ : scratch;
    if (kernel_.compute_type == DType::kF64) {
      for (int64_t at = 0; at < count; at += length_) {
        normalize_carefully(kernel_.how, reinterpret_cast<const double*>(from) + at,
                            reinterpret_cast<double*>(to) + at);
      }
    } else {
      active_instruction_set().normalize_rows(
          kernel_.how, affine,
          {reinterpret_cast<const float*>(from), reinterpret_cast<float*>(to), count / length_,
           reinterpret_cast<const float*>(upcoming)});
    }
    if (!is_direct) writer_.write(position, count, scratch, thread);
  }

  const NormalizeKernel& kernel_;
  const int64_t length_ = kernel_.how.length;
  const int64_t bytes_ = bytes_of(kernel_.compute_type);
  const std::optional<Affine> affine_ = affine_of(kernel_);
  BodyWriter writer_;
  Evaluators inputs_;
};

}  // namespace

void run_kernel(const NormalizeKernel& kernel, const Threads& threads) { Normalizer(kernel, threads).run(); }

}  // namespace tenstile::cpu
