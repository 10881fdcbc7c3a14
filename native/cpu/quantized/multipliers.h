// The ways in which a processor sums products of small integers. Each lane takes a quad of weights' codes,
// which are unsigned, times one quad of activations.
#pragma once

#include "cpu/formats.h"
#include "cpu/matmul/shuffle.h"
#include "cpu/quantized/matrix.h"

#if defined(TENSTILE_NEON) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace tenstile::cpu::TENSTILE_ISA {

inline constexpr int kLength = QuantizedMatrix::kBlockLength;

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

// To the nearest.
TENSTILE_INLINE Ints nearest(Floats x) {
#if defined(TENSTILE_AVX2)
  return bit_cast<Ints>(_mm256_cvtps_epi32(x));
#else
  return convert<Ints>(round(x));
#endif
}

// The values fit. GCC's own narrowing takes many more instructions.
template <typename Narrow, int Count>
TENSTILE_INLINE void store_narrowed(Narrow* to, const Ints (&values)[Count]) {
#if defined(TENSTILE_AVX2)
  static_assert(Count == 4);
  // Packing works within each half of a register.
  const __m256i first = _mm256_packs_epi32(bit_cast<__m256i>(values[0]), bit_cast<__m256i>(values[1]));
  const __m256i second = _mm256_packs_epi32(bit_cast<__m256i>(values[2]), bit_cast<__m256i>(values[3]));
  if constexpr (sizeof(Narrow) == 1) {
    store(to, _mm256_permutevar8x32_epi32(_mm256_packs_epi16(first, second),
                                          _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  } else {
    store(to, _mm256_permute4x64_epi64(first, 0b11'01'10'00));
    store(to + 2 * kLanes, _mm256_permute4x64_epi64(second, 0b11'01'10'00));
  }
#else
  for (int i = 0; i < Count; ++i) NarrowInteger<Narrow>::write(to + i * kLanes, values[i]);
#endif
}

// Of floats with no sign. As integers, a NaN is the largest of all.
TENSTILE_INLINE Ints larger_bits(Ints a, Ints b) { return a > b ? a : b; }

// The sum of each lane's two products.
TENSTILE_INLINE Ints dot_pairs(Shorts a, Shorts b) {
#if defined(TENSTILE_X86)
  using Register = decltype(TENSTILE_X86(set1_epi32)(0));
  return bit_cast<Ints>(TENSTILE_X86(madd_epi16)(bit_cast<Register>(a), bit_cast<Register>(b)));
#elif defined(TENSTILE_NEON)
  return vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
#else
  const auto low = [](Shorts x) { return bit_cast<Ints>(bit_cast<Uints>(x) << 16) >> 16; };
  return low(a) * low(b) + (bit_cast<Ints>(a) >> 16) * (bit_cast<Ints>(b) >> 16);
#endif
}

// What a multiplier has unless it says otherwise.
template <typename Integer>
struct Usual {
  using Activation = Integer;
  using Weights = Uints;
  static constexpr int kQuadsAtOnce = 1;
  // What it takes from each code by itself.
  static constexpr int32_t kCodeShift = 0;
  // A block of activations is scaled so that the largest `size_of` any becomes this.
  static constexpr float kLargest = sizeof(Integer) == 1 ? INT8_MAX : INT16_MAX;

  // Of two vectors that are half a block apart.
  TENSTILE_INLINE static Ints size_of(Floats first, Floats second) {
    return larger_bits(bit_cast<Ints>(abs(first)), bit_cast<Ints>(abs(second)));
  }
  TENSTILE_INLINE static Weights unpack(const Uints* codes) { return *codes; }
  TENSTILE_INLINE static Ints start(Ints offset) { return offset; }
  TENSTILE_INLINE static Ints finish(Ints sums, Ints /*offset*/) { return sums; }

  // A sum of bytes' products is under 2^22. On top of this float's bits it is a float already, and needs no
  // converting.
  static constexpr float kBase = sizeof(Integer) == 1 ? 0x1.8p23f : 0;
  TENSTILE_INLINE static Floats scaled(Ints sums, Floats scale) {
    if constexpr (kBase == 0) return convert<Floats>(sums) * scale;
    return multiply_add(bit_cast<Floats>(sums), scale, scale * -kBase);
  }
};

// Every processor has this. A quad of activations is stored as its even pair and then its odd one.
struct ByPairs : Usual<int16_t> {
  struct Weights {
    Shorts even, odd;
  };

  TENSTILE_INLINE static Weights unpack(const Uints* codes) {
    return {bit_cast<Shorts>(*codes & 0x00ff00ff), bit_cast<Shorts>(bit_cast<Ushorts>(*codes) >> 8)};
  }
  TENSTILE_INLINE static Ints add(Ints sums, Weights weights, const Activation* quad) {
    sums = in_order(sums + dot_pairs(weights.even, bit_cast<Shorts>(repeated(quad))));
    return in_order(sums + dot_pairs(weights.odd, bit_cast<Shorts>(repeated(quad + 2))));
  }
};

#if defined(TENSTILE_AVX2) || defined(TENSTILE_AVX512)
// The sums of neighbouring products, which must fit in 16 bits.
TENSTILE_INLINE Shorts narrow_dots(Uints codes, const int8_t* quad) {
  using Register = decltype(TENSTILE_X86(set1_epi32)(0));
  return bit_cast<Shorts>(
      TENSTILE_X86(maddubs_epi16)(bit_cast<Register>(codes), bit_cast<Register>(repeated(quad))));
}

TENSTILE_INLINE Ints widened(Shorts sums) { return dot_pairs(sums, Shorts{} + 1); }

// For 4 bits alone, whose products over half a block fit in 16 bits.
struct ByNarrowSums : Usual<int8_t> {
  TENSTILE_INLINE static Ints start(Ints /*offset*/) { return Ints{}; }
  TENSTILE_INLINE static Ints add(Ints sums, Weights weights, const Activation* quad) {
    return in_order(bit_cast<Ints>(bit_cast<Shorts>(sums) + narrow_dots(weights, quad)));
  }
  TENSTILE_INLINE static Ints finish(Ints sums, Ints offset) {
    return widened(bit_cast<Shorts>(sums)) + offset;
  }
};

// For 8 bits, where speed counts for more than the activations' last bit. Four products share 16 bits, a pair
// from each half of a block. So the activations are scaled until those of one sign add up to 128 at most.
struct ByFours : Usual<int8_t> {
  struct Weights {
    Uints first, second;
  };
  static constexpr int kQuadsAtOnce = 2;
  // `size_of` gives twice that sum, and each of the four may be rounded up by a half.
  static constexpr float kLargest = 2 * 126;

  TENSTILE_INLINE static Ints size_of(Floats first, Floats second) {
    const auto of_pairs = [](Floats x) {
      return x + shuffle<[](int lane) { return lane ^ 1; }>(x, x, std::make_integer_sequence<int, kLanes>());
    };
    return bit_cast<Ints>(abs(of_pairs(abs(first) + abs(second)) + abs(of_pairs(first + second))));
  }
  TENSTILE_INLINE static Weights unpack(const Uints* codes) { return {codes[0], codes[1]}; }
  TENSTILE_INLINE static Ints add(Ints sums, Weights weights, const Activation* quads) {
    return in_order(
        sums + widened(narrow_dots(weights.first, quads) + narrow_dots(weights.second, quads + kLength / 2)));
  }
};
#else
using ByNarrowSums = ByPairs;
using ByFours = ByPairs;
#endif

#if defined(TENSTILE_AVX512) || defined(TENSTILE_NEON)
// VNNI, or Arm's dot product. Each is one instruction that the build's own set may lack, so it is in
// assembly.
struct ByQuads : Usual<int8_t> {
#if defined(TENSTILE_NEON)
  // Arm's multiplies signed bytes.
  static constexpr int32_t kCodeShift = 128;
#endif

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
};
#else
using ByQuads = ByPairs;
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
