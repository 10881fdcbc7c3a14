#include "cpu/interpreter/expression.h"

#include <algorithm>
#include <span>

namespace tenstile::cpu {
namespace {

std::span<const int> operands_of(const Step& step) {
  if (step.kind != Step::Kind::kInstruction) return {};
  const auto absent = std::ranges::count(step.instruction->operand_bytes, 0);
  return {step.operands, static_cast<size_t>(kMostOperands - absent)};
}

}  // namespace

// Going backwards, a value takes a block at its last use and gives it up where it is made.
void Expression::assign_blocks() {
  constexpr int kNone = -1;
  for (Step& step : steps) {
    step.block = step.kind == Step::Kind::kConstant ? blocks++ : kNone;
    widest = std::max(widest, step.bytes);
  }
  std::vector<int> spare;
  const auto place = [&](Step& step) {
    if (step.block != kNone) return;
    if (spare.empty()) spare.push_back(blocks++);
    step.block = spare.back();
    spare.pop_back();
  };
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    place(*step);
    for (const int operand : operands_of(*step)) place(steps[operand]);
    if (step->kind != Step::Kind::kConstant) spare.push_back(step->block);
  }
}

}  // namespace tenstile::cpu
