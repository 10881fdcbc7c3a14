// The ways in which a processor sums products of small integers. Each lane takes a quad of weights' codes,
// which are unsigned, times one quad of activations. `Activation` is the widest that costs no time.
#pragma once

#include "cpu/formats.h"

#if defined(TENSTILE_NEON) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace tenstile::cpu::TENSTILE_ISA {

using Shorts = Vector<int16_t, 2 * kLanes>;
using Ushorts = Vector<uint16_t, 2 * kLanes>;

// GCC would add up a chain of integers in another order, and run out of registers.
TENSTILE_INLINE Ints in_order(Ints sums) {
#if defined(__AVX2__)
  asm("" : "+v"(sums));
#endif
  return sums;
}

TENSTILE_INLINE Ints repeated(const void* word) { return splat(load<int32_t>(word)); }

// The values fit. GCC's own narrowing takes many more instructions.
template <typename Narrow>
TENSTILE_INLINE void store_narrowed(Narrow* to, Ints values) {
#if defined(TENSTILE_AVX2)
  const auto wide = bit_cast<__m256i>(values);
  const __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(wide), _mm256_extracti128_si256(wide, 1));
  if constexpr (sizeof(Narrow) == 2) return store(to, shorts);
  store(to, _mm_packs_epi16(shorts, shorts)[0]);
#else
  NarrowInteger<Narrow>::write(to, values);
#endif
}

// The sum of each lane's two products.
TENSTILE_INLINE Ints dot_pairs(Shorts a, Shorts b) {
#if defined(TENSTILE_X86)
  using Register = decltype(TENSTILE_X86(set1_epi32)(0));
  return bit_cast<Ints>(TENSTILE_X86(madd_epi16)(bit_cast<Register>(a), bit_cast<Register>(b)));
#else
  const auto low = [](Shorts x) { return bit_cast<Ints>(bit_cast<Uints>(x) << 16) >> 16; };
  return low(a) * low(b) + (bit_cast<Ints>(a) >> 16) * (bit_cast<Ints>(b) >> 16);
#endif
}

// Every processor has this. A quad of activations is stored as its even pair and then its odd one.
struct ByPairs {
  using Activation = int16_t;
  struct Weights {
    Shorts even, odd;
  };

  TENSTILE_INLINE static Weights unpack(Uints codes) {
    return {bit_cast<Shorts>(codes & 0x00ff00ff), bit_cast<Shorts>(bit_cast<Ushorts>(codes) >> 8)};
  }
  TENSTILE_INLINE static Ints start(Ints offset) { return offset; }
  TENSTILE_INLINE static Ints add(Ints sums, Weights weights, const Activation* quad) {
    sums = in_order(sums + dot_pairs(weights.even, bit_cast<Shorts>(repeated(quad))));
    return in_order(sums + dot_pairs(weights.odd, bit_cast<Shorts>(repeated(quad + 2))));
  }
  TENSTILE_INLINE static Ints finish(Ints sums, Ints /*offset*/) { return sums; }
};

#if defined(TENSTILE_AVX2) || defined(TENSTILE_AVX512)
// For 4 bits alone, whose products over half a block fit in 16 bits.
struct ByNarrowSums {
  using Activation = int8_t;
  using Weights = Uints;

  TENSTILE_INLINE static Weights unpack(Uints codes) { return codes; }
  TENSTILE_INLINE static Ints start(Ints /*offset*/) { return Ints{}; }
  TENSTILE_INLINE static Ints add(Ints sums, Weights weights, const Activation* quad) {
    using Register = decltype(TENSTILE_X86(set1_epi32)(0));
    const auto pairs =
        TENSTILE_X86(maddubs_epi16)(bit_cast<Register>(weights), bit_cast<Register>(repeated(quad)));
    return in_order(bit_cast<Ints>(bit_cast<Shorts>(sums) + bit_cast<Shorts>(pairs)));
  }
  TENSTILE_INLINE static Ints finish(Ints sums, Ints offset) {
    return dot_pairs(bit_cast<Shorts>(sums), Shorts{} + 1) + offset;
  }
};
#else
using ByNarrowSums = ByPairs;
#endif

#if defined(TENSTILE_AVX512) || defined(TENSTILE_NEON)
// VNNI, or Arm's dot product. Each is one instruction that the build's own set may lack, so it is in
// assembly.
struct ByQuads {
  using Activation = int8_t;
  using Weights = Uints;

  TENSTILE_INLINE static Weights unpack(Uints codes) { return codes; }
  TENSTILE_INLINE static Ints start(Ints offset) { return offset; }
  TENSTILE_INLINE static Ints add(Ints sums, Weights weights, const Activation* quad) {
    const Ints activations = repeated(quad);
#if defined(TENSTILE_NEON)
    asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
        : "+w"(sums)
        : "w"(weights ^ 0x80808080), "w"(activations));
#elif defined(__AVX512F__)
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(activations));
#else
    sums = _mm512_dpbusd_epi32(sums, bit_cast<Ints>(weights), activations);
#endif
    return sums;
  }
  TENSTILE_INLINE static Ints finish(Ints sums, Ints /*offset*/) { return sums; }
};
#else
using ByQuads = ByPairs;
#endif

// What a multiplier takes from each code by itself. Arm's multiplies signed bytes.
template <typename Multiplier>
inline constexpr int32_t kCodeShift = 0;
#if defined(TENSTILE_NEON)
template <>
inline constexpr int32_t kCodeShift<ByQuads> = 128;
#endif

TENSTILE_INLINE bool multiplies_quads() {
#if defined(__AVX512F__)
  return __builtin_cpu_supports("avx512vnni");
#elif defined(TENSTILE_NEON) && defined(__linux__)
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#elif defined(TENSTILE_AVX512) || defined(__ARM_FEATURE_DOTPROD)
  return true;
#else
  return false;
#endif
}

}  // namespace tenstile::cpu::TENSTILE_ISA
