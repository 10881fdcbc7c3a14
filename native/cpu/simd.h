// Vectors as wide as one instruction set's registers.
//
// A file named *.simd.cpp is compiled once for each instruction set, with TENSTILE_ISA as that set's name.
// All that it defines goes in `tenstile::cpu::TENSTILE_ISA`. It may have no global that needs a constructor,
// and may leave no function of another namespace out of line (std::vector's, say): the linker would keep one
// copy for every build, perhaps the AVX-512 one. A test reads the object files' symbols to check this.
#pragma once

#include <cstdint>

#if defined(TENSTILE_AVX512) || defined(TENSTILE_AVX2) || defined(__SSE2__)
#include <immintrin.h>
#elif defined(TENSTILE_NEON)
#include <arm_neon.h>
#endif

#include "host/inline.h"

// The portable code takes any width, so that 16 lanes can be tested without AVX-512.
#if defined(TENSTILE_AVX512)
#define TENSTILE_LANES 16
#define TENSTILE_X86(name) _mm512_##name
#elif defined(TENSTILE_AVX2)
#define TENSTILE_LANES 8
#define TENSTILE_X86(name) _mm256_##name
#elif !defined(TENSTILE_LANES)
#define TENSTILE_LANES 4
#if defined(__SSE2__)
#define TENSTILE_X86(name) _mm_##name
#endif
#endif

namespace tenstile::cpu::TENSTILE_ISA {

inline constexpr int kLanes = TENSTILE_LANES;

#if defined(TENSTILE_AVX512) || defined(TENSTILE_NEON)
inline constexpr int kRegisters = 32;
#else
inline constexpr int kRegisters = 16;
#endif

#if defined(TENSTILE_AVX512) || defined(TENSTILE_AVX2) || defined(TENSTILE_NEON)
inline constexpr bool kHasFma = true;
#else
inline constexpr bool kHasFma = false;
#endif

template <typename T, int Count>
using Vector [[gnu::vector_size(sizeof(T) * Count)]] = T;

using Floats = Vector<float, kLanes>;
using Ints = Vector<int32_t, kLanes>;
using Uints = Vector<uint32_t, kLanes>;
// What a comparison gives: all ones where it holds.
using Mask = Ints;
// One register, so half of the lanes.
using Doubles = Vector<double, kLanes / 2>;
using Longs = Vector<int64_t, kLanes / 2>;

template <typename To, typename From>
TENSTILE_INLINE To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}

// Converts each lane's value. Floats become integers by truncation, and must be in range.
template <typename To, typename From>
TENSTILE_INLINE To convert(From from) {
  return __builtin_convertvector(from, To);
}

TENSTILE_INLINE Floats splat(float x) { return x - Floats{}; }
TENSTILE_INLINE Doubles splat(double x) { return x - Doubles{}; }
TENSTILE_INLINE Ints splat(int32_t x) { return x - Ints{}; }
TENSTILE_INLINE Uints splat(uint32_t x) { return x - Uints{}; }

TENSTILE_INLINE Ints lane_numbers() {
  Ints numbers{};
  for (int lane = 0; lane < kLanes; ++lane) numbers[lane] = lane;
  return numbers;
}

// No address needs to be aligned.
template <typename V = Floats>
TENSTILE_INLINE V load(const void* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <typename V>
TENSTILE_INLINE void store(void* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

// The first `count` lanes from memory, and the others from `rest`.
TENSTILE_INLINE Floats load_first(const float* from, int64_t count, Floats rest = Floats{}) {
#if defined(TENSTILE_AVX512)
  return _mm512_mask_loadu_ps(rest, static_cast<uint16_t>((1 << count) - 1), from);
#elif defined(TENSTILE_AVX2)
  const Ints wanted = lane_numbers() < static_cast<int32_t>(count);
  return _mm256_blendv_ps(rest, _mm256_maskload_ps(from, bit_cast<__m256i>(wanted)),
                          bit_cast<__m256>(wanted));
#else
  for (int lane = 0; lane < count; ++lane) rest[lane] = from[lane];
  return rest;
#endif
}

TENSTILE_INLINE void store_first(float* to, Floats value, int64_t count) {
  for (int lane = 0; lane < count; ++lane) to[lane] = value[lane];
}

template <typename M, typename V>
TENSTILE_INLINE V select(M mask, V yes, V no) {
#if defined(TENSTILE_AVX2)
  // Compilers would first compare the mask with zero.
  return bit_cast<V>(_mm256_blendv_ps(bit_cast<__m256>(no), bit_cast<__m256>(yes), bit_cast<__m256>(mask)));
#else
  return bit_cast<V>((mask & bit_cast<M>(yes)) | (~mask & bit_cast<M>(no)));
#endif
}

TENSTILE_INLINE bool any(Mask mask) {
#if defined(TENSTILE_AVX512)
  return _mm512_movepi32_mask(bit_cast<__m512i>(mask)) != 0;
#elif defined(TENSTILE_X86)
  return TENSTILE_X86(movemask_ps)(bit_cast<Floats>(mask)) != 0;
#elif defined(TENSTILE_NEON)
  return vmaxvq_u32(bit_cast<uint32x4_t>(mask)) != 0;
#else
  int32_t found = 0;
  for (int lane = 0; lane < kLanes; ++lane) found |= mask[lane];
  return found != 0;
#endif
}

TENSTILE_INLINE bool all(Mask mask) { return !any(~mask); }

// The lanes as doubles, in two registers.
struct Widened {
  Doubles low, high;
};

// Compilers copy a whole struct by way of the stack.
template <>
TENSTILE_INLINE Widened load<Widened>(const void* from) {
  return {load<Doubles>(from), load<Doubles>(static_cast<const double*>(from) + kLanes / 2)};
}

TENSTILE_INLINE void store(void* to, Widened value) {
  store(to, value.low);
  store(static_cast<double*>(to) + kLanes / 2, value.high);
}

TENSTILE_INLINE Widened widen(Floats x) {
#if defined(TENSTILE_AVX2)
  return {_mm256_cvtps_pd(_mm256_castps256_ps128(x)), _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1))};
#else
  return bit_cast<Widened>(convert<Vector<double, kLanes>>(x));
#endif
}

// As many f32 as make one register of doubles.
TENSTILE_INLINE Doubles load_widened(const void* from) {
  const auto half = load<Vector<float, kLanes / 2>>(from);
#if defined(TENSTILE_AVX512) || defined(TENSTILE_AVX2)
  return TENSTILE_X86(cvtps_pd)(half);
#else
  return convert<Doubles>(half);
#endif
}

TENSTILE_INLINE Floats narrow(Widened x) {
#if defined(TENSTILE_AVX2)
  return _mm256_set_m128(_mm256_cvtpd_ps(x.high), _mm256_cvtpd_ps(x.low));
#else
  return convert<Floats>(bit_cast<Vector<double, kLanes>>(x));
#endif
}

// a * b + c at full speed: rounded once where kHasFma, else twice. For sums of products and polynomials.
TENSTILE_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
#if defined(TENSTILE_AVX512) || defined(TENSTILE_AVX2)
  return TENSTILE_X86(fmadd_ps)(a, b, c);
#elif defined(TENSTILE_NEON)
  return vfmaq_f32(c, a, b);
#else
  return a * b + c;
#endif
}

TENSTILE_INLINE Doubles multiply_add(Doubles a, Doubles b, Doubles c) {
#if defined(TENSTILE_AVX512) || defined(TENSTILE_AVX2)
  return TENSTILE_X86(fmadd_pd)(a, b, c);
#elif defined(TENSTILE_NEON)
  return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

// a * b + c with an exact product in every build, as range reductions and error terms need. The baseline goes
// by way of doubles, whose second rounding can only move a result that is within 2^-29 ULP of a tie.
TENSTILE_INLINE Floats fma(Floats a, Floats b, Floats c) {
  if constexpr (kHasFma) return multiply_add(a, b, c);
  const Widened x = widen(a), y = widen(b), z = widen(c);
  return narrow({x.low * y.low + z.low, x.high * y.high + z.high});
}

TENSTILE_INLINE Mask is_nan(Floats x) { return x != x; }
TENSTILE_INLINE Floats abs(Floats x) { return bit_cast<Floats>(bit_cast<Ints>(x) & INT32_MAX); }

TENSTILE_INLINE Floats copy_sign(Floats magnitude, Floats sign) {
  return bit_cast<Floats>(bit_cast<Ints>(abs(magnitude)) | (bit_cast<Ints>(sign) & INT32_MIN));
}

// One instruction on x86. If either is NaN, or they are equal, the result is `b`.
TENSTILE_INLINE Floats larger(Floats a, Floats b) {
#if defined(TENSTILE_X86)
  return TENSTILE_X86(max_ps)(a, b);
#else
  return select(a > b, a, b);
#endif
}

TENSTILE_INLINE Floats smaller(Floats a, Floats b) {
#if defined(TENSTILE_X86)
  return TENSTILE_X86(min_ps)(a, b);
#else
  return select(a < b, a, b);
#endif
}

// IEEE 754's: NaN wins, and -0 is less than 0.
TENSTILE_INLINE Floats minimum(Floats a, Floats b) {
  return bit_cast<Floats>(bit_cast<Ints>(smaller(a, b)) | bit_cast<Ints>(smaller(b, a)));
}

TENSTILE_INLINE Floats maximum(Floats a, Floats b) { return -minimum(-a, -b); }

TENSTILE_INLINE Floats sqrt(Floats x) {
#if defined(TENSTILE_X86)
  return TENSTILE_X86(sqrt_ps)(x);
#elif defined(TENSTILE_NEON)
  return vsqrtq_f32(x);
#else
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
  return x;
#endif
}

TENSTILE_INLINE Doubles sqrt(Doubles x) {
#if defined(TENSTILE_X86)
  return TENSTILE_X86(sqrt_pd)(x);
#elif defined(TENSTILE_NEON)
  return vsqrtq_f64(x);
#else
  for (int lane = 0; lane < kLanes / 2; ++lane) x[lane] = __builtin_sqrt(x[lane]);
  return x;
#endif
}

// To the nearest integer, with ties to even.
TENSTILE_INLINE Floats round(Floats x) {
#if defined(TENSTILE_AVX512)
  return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#elif defined(TENSTILE_AVX2)
  return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#elif defined(TENSTILE_NEON)
  return vrndnq_f32(x);
#else
  constexpr float kNoFraction = 0x1p23f;
  return select(abs(x) < kNoFraction, copy_sign(abs(x) + kNoFraction - kNoFraction, x), x);
#endif
}

TENSTILE_INLINE Floats floor(Floats x) {
  const Floats nearest = round(x);
  return select(nearest > x, nearest - 1.0f, nearest);
}

TENSTILE_INLINE Floats ceil(Floats x) { return -floor(-x); }

template <typename T, int Count>
struct Halves {
  Vector<T, Count / 2> low, high;
};

// Folds the lanes pairwise.
template <typename T, int Count, typename Combine>
TENSTILE_INLINE T fold_lanes(Vector<T, Count> x, Combine combine) {
  if constexpr (Count == 2) {
    return combine(x[0], x[1]);
  } else {
    const auto halves = bit_cast<Halves<T, Count>>(x);
    return fold_lanes<T, Count / 2>(combine(halves.low, halves.high), combine);
  }
}

TENSTILE_INLINE float sum_lanes(Floats x) {
  return fold_lanes<float, kLanes>(x, [](auto a, auto b) { return a + b; });
}

TENSTILE_INLINE double sum_lanes(Doubles x) {
  return fold_lanes<double, kLanes / 2>(x, [](auto a, auto b) { return a + b; });
}

// A NaN may be passed over.
TENSTILE_INLINE float largest_lane(Floats x) {
  return fold_lanes<float, kLanes>(x, [](auto a, auto b) { return a > b ? a : b; });
}

// kLanes 16-bit numbers, each in the low half of its lane.
TENSTILE_INLINE Uints load_u16(const void* from) {
#if defined(TENSTILE_AVX512)
  return bit_cast<Uints>(_mm512_cvtepu16_epi32(load<__m256i>(from)));
#elif defined(TENSTILE_AVX2)
  return bit_cast<Uints>(_mm256_cvtepu16_epi32(load<__m128i>(from)));
#else
  return convert<Uints>(load<Vector<uint16_t, kLanes>>(from));
#endif
}

TENSTILE_INLINE Floats load_bf16(const void* from) { return bit_cast<Floats>(load_u16(from) << 16); }

TENSTILE_INLINE Floats load_f16(const void* from) {
#if defined(TENSTILE_AVX512)
  return _mm512_cvtph_ps(load<__m256i>(from));
#elif defined(TENSTILE_AVX2)
  return _mm256_cvtph_ps(load<__m128i>(from));
#elif defined(TENSTILE_NEON)
  return vcvt_f32_f16(load<float16x4_t>(from));
#else
  const Uints half = load_u16(from);
  const Ints magnitude = bit_cast<Ints>((half & 0x7fff) << 13);
  const Floats finite = bit_cast<Floats>(magnitude) * 0x1p112f;
  const Floats special = bit_cast<Floats>(magnitude | 0x7f800000);
  return copy_sign(select(magnitude >= (0x7c00 << 13), special, finite), bit_cast<Floats>(half << 16));
#endif
}

}  // namespace tenstile::cpu::TENSTILE_ISA
