// What the block interpreter can do to a block of values. lib/backends/cpu/ picks instructions by name.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/list.h"

namespace tenstile::cpu {

// The most elements in a block. A handful of blocks fit in the first-level cache together.
inline constexpr int64_t kBlock = 512;
// An instruction may read and write past its count, up to a multiple of this.
inline constexpr int64_t kWidestVector = 16;
inline constexpr int kMostOperands = 3;

struct Arguments {
  const std::byte* operands[kMostOperands];
  // Memory that the next block will need: as many 4-byte values from each as there are in this one.
  const std::byte* upcoming[2];
};

struct Instruction {
  using Apply = void (*)(std::byte* result, const Arguments& arguments, int64_t count);

  const char* name;
  Apply apply;
  // The size of one value; 0 for an operand that it does not take.
  int result_bytes;
  int operand_bytes[kMostOperands];
  // Whether it prefetches `upcoming` as it goes. A slow one does, so that memory and arithmetic overlap.
  bool prefetches = false;
};

// Instructions on one lane. Their full names are like "add.f32".
struct InstructionGroup {
  const char* lane;
  List<Instruction> instructions;
};

template <auto Make>
inline constexpr auto kMadeBy = Make();

// `Make` returns an array of instructions.
template <auto Make>
constexpr InstructionGroup group(const char* lane) {
  return {lane, list_of(kMadeBy<Make>)};
}

// For the wide and the complex lanes, and whatever else is too rare to deserve vectors.
List<InstructionGroup> scalar_instructions();

#if defined(TENSTILE_ISA)
namespace TENSTILE_ISA {
extern const List<InstructionGroup> kVectorInstructions;
}
#endif

}  // namespace tenstile::cpu
