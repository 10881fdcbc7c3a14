// What the block interpreter can do to a block of values. lib/backends/cpu/ picks instructions by name.
#pragma once

#include <array>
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

// Instructions on one compute type. Their full names are like "add.f32".
struct InstructionGroup {
  const char* compute_type;
  List<Instruction> instructions;
};

template <auto Make>
inline constexpr auto kMadeBy = Make();

// `Make` returns an array of instructions.
template <auto Make>
constexpr InstructionGroup group(const char* compute_type) {
  return {compute_type, list_of(kMadeBy<Make>)};
}

template <size_t... Counts>
consteval auto joined(const std::array<InstructionGroup, Counts>&... families) {
  std::array<InstructionGroup, (Counts + ...)> groups{};
  size_t next = 0;
  for (const List<InstructionGroup> family : {list_of(families)...}) {
    for (int64_t i = 0; i < family.count; ++i) groups[next++] = family.items[i];
  }
  return groups;
}

// The two halves of cpu/ops/.
List<InstructionGroup> scalar_instructions();

#if defined(TENSTILE_ISA)
namespace TENSTILE_ISA {
extern const List<InstructionGroup> kVectorInstructions;
}
#endif

}  // namespace tenstile::cpu
