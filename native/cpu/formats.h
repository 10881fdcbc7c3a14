// The dtypes that are narrower than their compute type. Each format reads and writes kLanes elements.
#pragma once

#include "cpu/problem.h"
#include "cpu/simd.h"

namespace tenstile::cpu::TENSTILE_ISA {

// Compilers do well when a conversion doubles or halves the width, and badly when it does more.
template <typename Narrow>
struct NarrowInteger {
  static constexpr int kBytes = sizeof(Narrow);
  using Middle = Vector<int16_t, kLanes>;

  TENSTILE_INLINE static Ints read(const void* from) {
    const auto narrow = load<Vector<Narrow, kLanes>>(from);
    if constexpr (kBytes == 1) return convert<Ints>(convert<Middle>(narrow));
    return convert<Ints>(narrow);
  }

  TENSTILE_INLINE static void write(void* to, Ints values) {
    store(to, convert<Vector<Narrow, kLanes>>(convert<Middle>(values)));
  }
};

// In its compute type a bool is a mask.
struct Bool {
  static constexpr int kBytes = 1;
  TENSTILE_INLINE static Mask read(const void* from) { return NarrowInteger<int8_t>::read(from) != 0; }
  TENSTILE_INLINE static void write(void* to, Mask values) { NarrowInteger<int8_t>::write(to, values & 1); }
};

struct Bfloat16 {
  static constexpr int kBytes = 2;

  TENSTILE_INLINE static Floats read(const void* from) { return load_bf16(from); }

  TENSTILE_INLINE static Uints codes(Floats values) {
    const auto bits = bit_cast<Uints>(values);
    return select(is_nan(values), bits | 0x400000, bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }

  TENSTILE_INLINE static void write(void* to, Floats values) {
    NarrowInteger<uint16_t>::write(to, bit_cast<Ints>(codes(values)));
  }
};

// A float with fewer exponent bits than f32. Without infinities, only the last code is NaN.
template <typename Code, int FractionBits, bool HasInfinity>
struct SmallFloat {
  static constexpr int kBytes = sizeof(Code);
  static constexpr int kSignBit = 8 * kBytes - 1;
  static constexpr int kShift = 23 - FractionBits;
  static constexpr int32_t kLastCode = (1 << kSignBit) - 1;
  static constexpr int32_t kFirstSpecial =
      HasInfinity ? kLastCode >> FractionBits << FractionBits : kLastCode;
  static constexpr int32_t kRebias = (127 - (kLastCode >> FractionBits) / 2) << 23;
  static constexpr int32_t kSmallestNormal = kRebias + (1 << 23);
  // Added to a subnormal, this leaves the code in the low bits.
  static constexpr int32_t kSubnormalAnchor = kSmallestNormal + (kShift << 23);
  static constexpr int32_t kInfinity = 0x7f800000;

  // A NaN keeps its payload, quiet or not.
  TENSTILE_INLINE static Floats read(const void* from) {
    const Ints code = NarrowInteger<Code>::read(from);
    const Ints magnitude = code & kLastCode;
    const auto anchor = bit_cast<Floats>(splat(kSubnormalAnchor));
    const auto subnormal = bit_cast<Ints>(bit_cast<Floats>(magnitude | kSubnormalAnchor) - anchor);
    Ints bits = select(magnitude < (1 << FractionBits), subnormal, (magnitude << kShift) + kRebias);
    bits = select(magnitude >= kFirstSpecial, magnitude << kShift | kInfinity, bits);
    return bit_cast<Floats>(bit_cast<Uints>(bits) | bit_cast<Uints>(code) >> kSignBit << 31);
  }

  TENSTILE_INLINE static void write(void* to, Floats values) {
    const auto bits = bit_cast<Uints>(abs(values));
    const auto anchor = bit_cast<Floats>(splat(kSubnormalAnchor));
    const auto subnormal = bit_cast<Ints>(abs(values) + anchor) - kSubnormalAnchor;
    const Uints rounded = bits - kRebias + ((1 << (kShift - 1)) - 1) + (bits >> kShift & 1);
    Ints code = select(bit_cast<Ints>(bits) < kSmallestNormal, subnormal, bit_cast<Ints>(rounded >> kShift));
    code = select(code > kFirstSpecial, splat(kFirstSpecial), code);
    const Ints payload = bit_cast<Ints>(bits >> kShift) & ((1 << FractionBits) - 1);
    const Ints nan = kFirstSpecial | select(payload == 0, splat(1 << (FractionBits - 1)), payload);
    const auto sign = bit_cast<Ints>(bit_cast<Uints>(values) >> 31 << kSignBit);
    NarrowInteger<Code>::write(to, select(is_nan(values), nan, code) | sign);
  }
};

using Float8e4m3 = SmallFloat<uint8_t, 3, false>;
using Float8e5m2 = SmallFloat<uint8_t, 2, true>;
// Keeps every bit of a NaN, which the processor's own conversion does not.
using ExactFloat16 = SmallFloat<uint16_t, 10, true>;

struct Float16 {
  static constexpr int kBytes = 2;

  TENSTILE_INLINE static Floats read(const void* from) { return load_f16(from); }

  TENSTILE_INLINE static void write(void* to, Floats values) {
#if defined(TENSTILE_AVX512) || defined(TENSTILE_AVX2)
    store(to, TENSTILE_X86(cvtps_ph)(values, _MM_FROUND_TO_NEAREST_INT));
#elif defined(TENSTILE_NEON)
    store(to, vcvt_f16_f32(values));
#else
    ExactFloat16::write(to, values);
#endif
  }
};

// Calls `visit.operator()<Format>()` with the format of a narrow dtype.
template <typename Visit>
TENSTILE_INLINE auto with_narrow_format(DType dtype, const Visit& visit) {
  using enum DType;
  switch (dtype) {
    case kBool:
      return visit.template operator()<Bool>();
    case kU8:
      return visit.template operator()<NarrowInteger<uint8_t>>();
    case kI8:
      return visit.template operator()<NarrowInteger<int8_t>>();
    case kU16:
      return visit.template operator()<NarrowInteger<uint16_t>>();
    case kI16:
      return visit.template operator()<NarrowInteger<int16_t>>();
    case kF8e4m3:
      return visit.template operator()<Float8e4m3>();
    case kF8e5m2:
      return visit.template operator()<Float8e5m2>();
    case kF16:
      return visit.template operator()<Float16>();
    default:
      return visit.template operator()<Bfloat16>();
  }
}

}  // namespace tenstile::cpu::TENSTILE_ISA
