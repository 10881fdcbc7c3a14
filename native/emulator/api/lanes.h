// What the vector unit's instructions have in common.
#pragma once

#include "emulator/arithmetic/simd.h"
#include "emulator/core.h"
#include "sfpi.h"

namespace tenstile::emulator {

constexpr int kLanes = 32;
constexpr int kLanesInRow = 8;

inline VectorUnit& vector_unit() { return running_kernel->core.compute.vector; }

inline void count_instructions(int count) { running_kernel->core.work.vector_instructions += count; }

inline Ints part_of(const sfpi::Lanes& lanes, int first) { return load(&lanes.bits[first]); }
inline Ints part_of(const sfpi::Register& value, int first) { return part_of(value.get(), first); }

// Applies a function of `Ints` to all lanes of some registers.
template <typename Function, typename... Operands>
sfpi::Lanes lanewise(const Function& function, const Operands&... operands) {
  sfpi::Lanes result;
  vectorized([&] {
    for (int first = 0; first < kLanes; first += kWidth)
      store(&result.bits[first], function(part_of(operands, first)...));
  });
  return result;
}

// The same, as one instruction of the vector unit.
template <typename Function, typename... Operands>
sfpi::Lanes instruction(const Function& function, const Operands&... operands) {
  count_instructions(1);
  return lanewise(function, operands...);
}

// Orders floats and sign-magnitude integers alike, from -NaN to NaN.
inline Ints total_order(Ints bits) { return bits ^ (sign_mask(bits) & kMagnitudeBits); }

sfpi::Lanes broadcast(int32_t bits);
// Two instructions, or one if half of the bits are zero, or none for 0, 1.0 and -1.0, which have registers.
sfpi::Lanes load_immediate(int32_t bits);
sfpi::Lanes constant_register(int index);
// Changes the lanes that the enclosing `v_if`s enable.
void assign_enabled(sfpi::Lanes& target, const sfpi::Lanes& value);

// How SFPLOAD and SFPSTORE convert.
enum DstFormat : unsigned { kOwnWidth = 0, kBf16 = 2, kF32 = 3, kRawBits = 4, kSignMagnitude = 12 };

sfpi::Lanes load_row(int row, DstFormat format);

}  // namespace tenstile::emulator
