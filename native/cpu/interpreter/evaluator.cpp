#include "cpu/interpreter/evaluator.h"

#include <cstring>

#include "cpu/instruction_set.h"

namespace tenstile::cpu {
namespace {

constexpr int64_t kCacheLine = 64;
// Fewer elements are likely to be in cache already.
constexpr int64_t kFewestPrefetched = 1 << 16;

bool fills_vectors(int64_t count) { return count % kWidestVector == 0; }

void prefetch(const std::byte* from, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += kCacheLine) __builtin_prefetch(from + at);
}

}  // namespace

Evaluator::Evaluator(const Expression& expression, int64_t size)
    : expression_(expression),
      block_bytes_(round_up(least(size, kBlock), kWidestVector) * expression.widest),
      scratch_(block_bytes_ * expression.blocks),
      values_(expression.steps.size()),
      is_large_(size >= kFewestPrefetched) {
  for (size_t i = 0; i < values_.size(); ++i) {
    const Step& step = expression.steps[i];
    if (step.kind != Step::Kind::kConstant) continue;
    active_instruction_set().copy_elements(step.bytes, step.constant, 0, block_bytes_ / expression.widest,
                                           block_of(step), 1);
    values_[i] = block_of(step);
  }
}

void Evaluator::expect(const std::byte* values, int64_t value_bytes, const Request& request) {
  const std::byte* next = values + most(request.lead, request.count) * value_bytes;
  if (value_bytes == sizeof(float)) return upcoming_.push_back(next);
  prefetch(next, request.count * value_bytes);
}

const std::byte* Evaluator::load(const Access& access, const Request& request, std::byte* block) {
  const std::byte* in_place =
      fills_vectors(request.count) ? access.adjacent(request.position, request.count) : nullptr;
  if (in_place == nullptr) {
    access.read(request.position, request.count, block);
    return block;
  }
  if (access.walk.slot->bytes >= kFewestPrefetched * access.value_bytes())
    expect(in_place, access.value_bytes(), request);
  return in_place;
}

void Evaluator::apply(const Step& step, std::byte* block, int64_t count) {
  Arguments arguments{{values_[step.operands[0]], values_[step.operands[1]], values_[step.operands[2]]},
                      {block, block}};
  for (const std::byte*& upcoming : arguments.upcoming) {
    if (!step.instruction->prefetches || upcoming_.empty()) break;
    upcoming = upcoming_.back();
    upcoming_.pop_back();
  }
  step.instruction->apply(block, arguments, count);
}

const std::byte* Evaluator::evaluate(const Request& request) {
  const bool is_whole = fills_vectors(request.count);
  const Step* const last = request.destination != nullptr && is_whole ? &expression_.steps.back() : nullptr;
  if (last != nullptr && is_large_) expect(request.destination, last->bytes, request);
  const std::byte** value = values_.data();
  for (const Step& step : expression_.steps) {
    std::byte* const block = &step == last ? request.destination : block_of(step);
    if (step.kind == Step::Kind::kInstruction) {
      apply(step, block, request.count);
      *value = block;
    } else if (step.kind == Step::Kind::kLoad) {
      *value = load(expression_.loads[step.load], request, block);
    } else if (step.kind == Step::Kind::kAnchor) {
      if (!is_whole) std::memcpy(block, request.anchor, request.count * step.bytes);
      *value = is_whole ? request.anchor : block;
    }
    ++value;
  }
  for (const std::byte* upcoming : upcoming_) prefetch(upcoming, request.count * sizeof(float));
  upcoming_.clear();
  return values_.back();
}

}  // namespace tenstile::cpu
