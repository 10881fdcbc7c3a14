// The AVX-512 intrinsics that native/cpu uses, lane by lane, so that its 16-lane code runs on any x86-64.
// This tests that code's logic, not the instructions that a compiler picks for it.
#pragma once

#include <cstdint>

using __m128 [[gnu::vector_size(16)]] = float;
using __m256 [[gnu::vector_size(32)]] = float;
using __m512 [[gnu::vector_size(64)]] = float;
using __m512d [[gnu::vector_size(64)]] = double;
using __m512i [[gnu::vector_size(64)]] = int32_t;
using __m256i [[gnu::vector_size(32)]] = uint16_t;

enum { _MM_FROUND_TO_NEAREST_INT = 0, _MM_FROUND_NO_EXC = 8 };

#define LANEWISE(Result, name, parameters, value)                                      \
  [[gnu::noinline]] inline Result name parameters {                                    \
    Result result;                                                                     \
    for (unsigned i = 0; i < sizeof result / sizeof result[0]; ++i) result[i] = value; \
    return result;                                                                     \
  }

LANEWISE(__m512, _mm512_fmadd_ps, (__m512 a, __m512 b, __m512 c), __builtin_fmaf(a[i], b[i], c[i]))
LANEWISE(__m512d, _mm512_fmadd_pd, (__m512d a, __m512d b, __m512d c), __builtin_fma(a[i], b[i], c[i]))
LANEWISE(__m512, _mm512_max_ps, (__m512 a, __m512 b), a[i] > b[i] ? a[i] : b[i])
LANEWISE(__m512, _mm512_min_ps, (__m512 a, __m512 b), a[i] < b[i] ? a[i] : b[i])
LANEWISE(__m512d, _mm512_min_pd, (__m512d a, __m512d b), a[i] < b[i] ? a[i] : b[i])
LANEWISE(__m512, _mm512_sqrt_ps, (__m512 a), __builtin_sqrtf(a[i]))
LANEWISE(__m512d, _mm512_sqrt_pd, (__m512d a), __builtin_sqrt(a[i]))
LANEWISE(__m512, _mm512_roundscale_ps, (__m512 a, int), __builtin_nearbyintf(a[i]))
LANEWISE(__m512, _mm512_mask_loadu_ps, (__m512 a, uint16_t mask, const float* b), mask >> i & 1 ? b[i] : a[i])
LANEWISE(__m512, _mm512_castps128_ps512, (__m128 a), i < 4 ? a[i] : __builtin_nanf(""))
LANEWISE(__m512, _mm512_insertf32x4, (__m512 a, __m128 b, unsigned quad), i / 4 == quad ? b[i % 4] : a[i])
LANEWISE(__m128, _mm512_extractf32x4_ps, (__m512 a, unsigned quad), a[4 * quad + i])
LANEWISE(__m512d, _mm512_cvtps_pd, (__m256 a), a[i])
LANEWISE(__m512i, _mm512_cvtepu16_epi32, (__m256i a), a[i])
LANEWISE(__m512, _mm512_cvtph_ps, (__m256i a), __builtin_bit_cast(_Float16, uint16_t{a[i]}))
LANEWISE(__m256i, _mm512_cvtps_ph, (__m512 a, int), __builtin_bit_cast(uint16_t, static_cast<_Float16>(a[i])))

using Bytes512 [[gnu::vector_size(64)]] = int8_t;
using Shorts512 [[gnu::vector_size(64)]] = int16_t;

// An unsigned byte of `a` times a signed one of `b`.
inline int32_t byte_product(__m512i a, __m512i b, unsigned at) {
  return static_cast<uint8_t>(Bytes512(a)[at]) * Bytes512(b)[at];
}

inline int32_t short_product(__m512i a, __m512i b, unsigned at) {
  return Shorts512(a)[at] * Shorts512(b)[at];
}
inline int32_t pair_of_bytes(__m512i a, __m512i b, unsigned at) {
  return byte_product(a, b, 2 * at) + byte_product(a, b, 2 * at + 1);
}

LANEWISE(__m512i, _mm512_set1_epi32, (int32_t a), a)
LANEWISE(__m512i, _mm512_madd_epi16, (__m512i a, __m512i b),
         short_product(a, b, 2 * i) + short_product(a, b, 2 * i + 1))
// The real one saturates, which the kernels never make it do.
LANEWISE(Shorts512, _mm512_maddubs_epi16, (__m512i a, __m512i b), pair_of_bytes(a, b, i))
LANEWISE(__m512i, _mm512_dpbusd_epi32, (__m512i sums, __m512i a, __m512i b),
         sums[i] + pair_of_bytes(a, b, 2 * i) + pair_of_bytes(a, b, 2 * i + 1))

inline uint16_t _mm512_movepi32_mask(__m512i a) {
  uint16_t mask = 0;
  for (int i = 0; i < 16; ++i) mask |= (a[i] < 0) << i;
  return mask;
}
