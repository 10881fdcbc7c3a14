// The operations that folds are made of.
#pragma once

#include "compute/lanes.h"
#include "math/compare.h"
#include "math/integer.h"

namespace tenstile {

// Only the math thread needs more of these than their names.
struct F32;
struct I32;
struct U32;
template <typename Lane>
struct Plus;
template <typename Lane>
struct Times;
template <typename Lane>
struct Larger;
template <typename Lane>
struct Smaller;

#ifdef TRISC_MATH
// `beats` is the order of argmax, as 0 or 1.
struct F32 {
  using Value = vFloat;
  static constexpr uint32_t kOne = kOneBits;
  static constexpr uint32_t kLowest = kMinusInfinityBits;
  static constexpr uint32_t kHighest = kInfinityBits;
  static sfpi_inline Value larger(Value a, Value b) { return math::maximum(a, b); }
  static sfpi_inline Value smaller(Value a, Value b) { return math::minimum(a, b); }
  static sfpi_inline vInt beats(Value a, Value b) {
    return math::greater(a, b) | (math::is_nan(a) & ~math::is_nan(b));
  }
};

struct I32 {
  using Value = vInt;
  static constexpr uint32_t kOne = 1;
  static constexpr uint32_t kLowest = 0x80000000;
  static constexpr uint32_t kHighest = 0x7fffffff;
  static sfpi_inline Value larger(Value a, Value b) { return math::maximum(a, b); }
  static sfpi_inline Value smaller(Value a, Value b) { return math::minimum(a, b); }
  static sfpi_inline vInt beats(Value a, Value b) { return math::less(b, a); }
};

struct U32 {
  using Value = vInt;
  static constexpr uint32_t kOne = 1;
  static constexpr uint32_t kLowest = 0;
  static constexpr uint32_t kHighest = 0xffffffff;
  static sfpi_inline Value larger(Value a, Value b) { return math::maximum_unsigned(a, b); }
  static sfpi_inline Value smaller(Value a, Value b) { return math::minimum_unsigned(a, b); }
  static sfpi_inline vInt beats(Value a, Value b) { return math::less_unsigned(b, a); }
};

template <typename Lane>
struct Plus {
  using Value = typename Lane::Value;
  static constexpr uint32_t kIdentity = 0;
  static sfpi_inline Value combine(Value a, Value b) { return math::add(a, b); }
};

template <typename Lane>
struct Times {
  using Value = typename Lane::Value;
  static constexpr uint32_t kIdentity = Lane::kOne;
  static sfpi_inline Value combine(Value a, Value b) { return math::mul(a, b); }
};

template <typename Lane>
struct Larger {
  using Value = typename Lane::Value;
  static constexpr uint32_t kIdentity = Lane::kLowest;
  static sfpi_inline Value combine(Value a, Value b) { return Lane::larger(a, b); }
};

// The unit's own order, which takes one instruction. It loses a negative NaN.
struct LargerBits {
  using Value = vFloat;
  static sfpi_inline Value combine(Value a, Value b) { return math::larger(a, b); }
};

template <typename Lane>
struct Smaller {
  using Value = typename Lane::Value;
  static constexpr uint32_t kIdentity = Lane::kHighest;
  static sfpi_inline Value combine(Value a, Value b) { return Lane::smaller(a, b); }
};

// Combines the value tile into another, element by element, leaving out its padding.
template <typename Op, uint32_t DstTile>
void accumulate(Extent extent) {
  using Value = typename Op::Value;
  replace_padding(extent, Op::kIdentity);
  for_each_vector([] { store(DstTile, Op::combine(load<Value>(DstTile), load<Value>(kValueTile))); });
}
#endif

}  // namespace tenstile
