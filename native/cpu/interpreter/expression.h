#pragma once

#include <vector>

#include "cpu/interpreter/access.h"
#include "cpu/interpreter/instruction.h"

namespace tenstile::cpu {

inline constexpr int kWidestValue = 16;

struct Step {
  // addon/numberings.cpp names each for TypeScript.
  enum class Kind { kLoad, kConstant, kAnchor, kInstruction };

  Kind kind;
  // The size of one value.
  int bytes;
  // The block of scratch memory that its values go in, unless they can stay where they are.
  int block;
  int load;
  const Instruction* instruction;
  int operands[kMostOperands];
  std::byte constant[kWidestValue];
};

// Elementwise work, whose value is that of its last step.
struct Expression {
  std::vector<Step> steps;
  std::vector<Access> loads;
  int blocks = 0;
  int widest = 0;

  bool is_only(Step::Kind kind) const { return steps.size() == 1 && steps[0].kind == kind; }

  // Gives each step a block, and reuses those whose values are dead so that all stay in cache.
  void assign_blocks();
};

}  // namespace tenstile::cpu
