#include "cpu/interpreter/evaluator.h"

#include <cstring>

#include "cpu/instruction_set.h"

namespace tenstile::cpu {
namespace {

constexpr int64_t kCacheLine = 64;
// Smaller buffers are likely to be in cache already.
constexpr int64_t kSmallestPrefetched = 256 << 10;

bool fills_vectors(int64_t count) { return count % kWidestVector == 0; }

void prefetch(const std::byte* from, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += kCacheLine) __builtin_prefetch(from + at);
}

}  // namespace

Evaluator::Evaluator(const Expression& expression, int64_t size)
    : expression_(expression),
      block_bytes_(round_up(least(size, kBlock), kWidestVector) * expression.widest),
      scratch_(block_bytes_ * expression.blocks),
      values_(expression.steps.size()) {
  for (size_t i = 0; i < values_.size(); ++i) {
    const Step& step = expression.steps[i];
    if (step.kind != Step::Kind::kConstant) continue;
    active_instruction_set().copy_elements(step.bytes, step.constant, 0, block_bytes_ / expression.widest,
                                           block_of(step), 1);
    values_[i] = block_of(step);
  }
}

const std::byte* Evaluator::load(const Access& access, const Request& request, std::byte* block) const {
  const std::byte* in_place =
      fills_vectors(request.count) ? access.adjacent(request.position, request.count) : nullptr;
  if (in_place == nullptr) {
    access.read(request.position, request.count, block);
    return block;
  }
  if (access.walk.slot->bytes >= kSmallestPrefetched) {
    prefetch(in_place + most(request.lead, request.count) * access.value_bytes(),
             request.count * access.value_bytes());
  }
  return in_place;
}

const std::byte* Evaluator::evaluate(const Request& request) {
  const bool is_whole = fills_vectors(request.count);
  const Step* const last = request.destination != nullptr && is_whole ? &expression_.steps.back() : nullptr;
  const std::byte** value = values_.data();
  for (const Step& step : expression_.steps) {
    std::byte* const block = &step == last ? request.destination : block_of(step);
    if (step.kind == Step::Kind::kInstruction) {
      const std::byte* const operands[] = {values_[step.operands[0]], values_[step.operands[1]],
                                           values_[step.operands[2]]};
      step.instruction->apply(block, operands, request.count);
      *value = block;
    } else if (step.kind == Step::Kind::kLoad) {
      *value = load(expression_.loads[step.load], request, block);
    } else if (step.kind == Step::Kind::kHead) {
      if (!is_whole) std::memcpy(block, request.head, request.count * step.bytes);
      *value = is_whole ? request.head : block;
    }
    ++value;
  }
  return values_.back();
}

}  // namespace tenstile::cpu
