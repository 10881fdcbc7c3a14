// Eight lanes at a time, in the compiler's vector types.
#pragma once

#include <cstdint>
#include <cstring>

namespace tenstile::emulator {

constexpr int kWidth = 8;

// A comparison gives -1 where it holds, and 0 elsewhere.
using Ints [[gnu::vector_size(kWidth * 4)]] = int32_t;
using Uints [[gnu::vector_size(kWidth * 4)]] = uint32_t;
using Floats [[gnu::vector_size(kWidth * 4)]] = float;

// The fields of an f32.
constexpr int32_t kSignBit = INT32_MIN;
constexpr int32_t kMagnitudeBits = INT32_MAX;
constexpr int32_t kExponentBits = 0x7F800000;
constexpr int32_t kFractionBits = 0x007FFFFF;
constexpr int32_t kHiddenBit = 0x00800000;
constexpr int32_t kInfinity = kExponentBits;
constexpr int32_t kOne = 0x3F800000;
constexpr int32_t kBf16Bits = ~0xFFFF;
constexpr int32_t kTf32Bits = ~0x1FFF;
constexpr int kFractionWidth = 23;
constexpr int kBias = 127;
constexpr int kTopExponent = 255;

inline Ints splat(int32_t value) { return Ints{} + value; }

inline Ints load(const void* from) {
  Ints value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

inline void store(void* to, Ints value) { std::memcpy(to, &value, sizeof value); }

inline bool any(Ints mask) {
  uint64_t pairs[kWidth / 2];
  std::memcpy(pairs, &mask, sizeof mask);
  return (pairs[0] | pairs[1] | pairs[2] | pairs[3]) != 0;
}

inline Ints larger(Ints left, Ints right) { return left > right ? left : right; }
inline Ints smaller(Ints left, Ints right) { return left < right ? left : right; }
inline Ints add_wrapping(Ints left, Ints right) { return Ints(Uints(left) + Uints(right)); }
inline Ints subtract_wrapping(Ints left, Ints right) { return Ints(Uints(left) - Uints(right)); }
inline Ints shift_left(Ints value, Ints places) { return Ints(Uints(value) << Uints(places)); }
inline Ints shift_right(Ints value, Ints places) { return Ints(Uints(value) >> Uints(places)); }
// Negates the lanes where `mask` is -1.
inline Ints negate_where(Ints mask, Ints value) { return subtract_wrapping(value ^ mask, mask); }
inline Ints sign_mask(Ints value) { return value >> 31; }
inline Ints absolute(Ints value) { return negate_where(sign_mask(value), value); }
inline Floats to_floats(Ints value) { return __builtin_convertvector(value, Floats); }

inline Ints exponent_of(Ints bits) { return bits >> kFractionWidth & kTopExponent; }
inline Ints as_exponent(Ints exponent) { return shift_left(exponent, splat(kFractionWidth)); }
// With the hidden bit. A denormal counts as zero.
inline Ints significand_of(Ints bits) {
  return exponent_of(bits) == 0 ? 0 : (bits & kFractionBits) | kHiddenBit;
}
inline Ints is_nan(Ints bits) { return (bits & kMagnitudeBits) > kInfinity; }
inline Ints nan_to_infinity(Ints bits) { return is_nan(bits) ? bits & ~kFractionBits : bits; }
inline Ints flush_to_plus_zero(Ints bits) { return exponent_of(bits) == 0 ? 0 : bits; }

// The position of the highest bit of a positive number. Clearing the bit below it stops the conversion from
// rounding up.
inline Ints highest_bit(Ints value) { return exponent_of(Ints(to_floats(value & ~(value >> 1)))) - kBias; }

// Runs `body`, which must take and return no vector, compiled for the best instruction set at hand.
#if defined(__x86_64__)
inline const bool has_avx2 = __builtin_cpu_supports("avx2");

template <typename Body>
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(const Body& body) {
  body();
}

template <typename Body>
void vectorized(const Body& body) {
  has_avx2 ? run_with_avx2(body) : body();
}
#else
template <typename Body>
[[gnu::flatten]] void vectorized(const Body& body) {
  body();
}
#endif

}  // namespace tenstile::emulator
