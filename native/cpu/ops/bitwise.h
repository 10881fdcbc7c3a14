// The bits of integers. A shift by less than 0, or by the width or more, moves every bit out, as in NumPy.
#pragma once

#if defined(TENSTILE_ISA)
#include "cpu/interpreter/vector_loop.h"

namespace tenstile::cpu::TENSTILE_ISA::ops {

constexpr auto bitwise() {
  return std::array{
      lanewise("bitwiseAnd", [](Uints a, Uints b) { return a & b; }),
      lanewise("bitwiseOr", [](Uints a, Uints b) { return a | b; }),
      lanewise("bitwiseXor", [](Uints a, Uints b) { return a ^ b; }),
      lanewise("bitwiseNot", [](Uints x) { return ~x; }),
  };
}

TENSTILE_INLINE Uints left_shift(Uints x, Uints places) {
  return select(places < 32, x << (places & 31), Uints{});
}

constexpr auto i32_shifts() {
  return std::array{
      lanewise("leftShift", [](Uints x, Uints places) { return left_shift(x, places); }),
      lanewise("rightShift",
               [](Ints x, Uints places) { return x >> bit_cast<Ints>(places < 31 ? places : splat(31u)); }),
  };
}

// The count is a constant, so only the start of its block is read, and the rest takes no room in the cache.
inline void rotate_left(std::byte* result, const Arguments& arguments, int64_t count) {
  const std::byte* const words = arguments.operands[0];
  const uint32_t places = load<Uints>(arguments.operands[1])[0];
  for (int64_t i = 0; i < count; i += kLanes) {
    const auto x = load<Uints>(words + i * sizeof places);
    store(result + i * sizeof places, x << (places & 31) | x >> (-places & 31));
  }
}

constexpr auto u32_shifts() {
  return std::array{
      Instruction{"rotateLeft", rotate_left, sizeof(uint32_t), {sizeof(uint32_t), sizeof(uint32_t)}},
      lanewise("leftShift", [](Uints x, Uints places) { return left_shift(x, places); }),
      lanewise("rightShift",
               [](Uints x, Uints places) { return select(places < 32, x >> (places & 31), Uints{}); }),
  };
}

inline constexpr std::array kBitwise{
    group<bitwise>("bool"), group<bitwise>("i32"),    group<i32_shifts>("i32"),
    group<bitwise>("u32"),  group<u32_shifts>("u32"),
};

}  // namespace tenstile::cpu::TENSTILE_ISA::ops
#else
#include "cpu/interpreter/scalar_loop.h"

namespace tenstile::cpu::scalar::ops {

template <typename T>
constexpr auto bitwise() {
  return std::array{
      pointwise("bitwiseAnd", [](T a, T b) { return a & b; }),
      pointwise("bitwiseOr", [](T a, T b) { return a | b; }),
      pointwise("bitwiseXor", [](T a, T b) { return a ^ b; }),
      pointwise("bitwiseNot", [](T x) { return ~x; }),
      pointwise("leftShift", [](T x, uint64_t places) { return places < 64 ? x << places : 0; }),
      pointwise("rightShift", [](T x, uint64_t places) { return places < 64 ? x >> places : x >> 63 >> 1; }),
  };
}

inline constexpr std::array kBitwise{
    group<bitwise<int64_t>>("i64"),
    group<bitwise<uint64_t>>("u64"),
};

}  // namespace tenstile::cpu::scalar::ops
#endif
