// Transposing in registers. Shuffles are cheapest within a quad of four lanes.
#pragma once

#include <utility>

#include "cpu/simd.h"

// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define TENSTILE_UNROLLED _Pragma("GCC unroll 16")

namespace tenstile::cpu::TENSTILE_ISA {

inline constexpr int kQuad = 4;
using Quad = Vector<float, kQuad>;

// `Count` elements, then zeros.
template <int Count>
TENSTILE_INLINE Quad load_quad(const float* from) {
  if constexpr (Count == kQuad) return load<Quad>(from);
  if constexpr (Count == 1) return Quad{load<float>(from)};
  auto quad = bit_cast<Quad>(Vector<int64_t, 2>{load<int64_t>(from)});
  if constexpr (Count == 3) quad[2] = load<float>(from + 2);
  return quad;
}

template <int Count>
TENSTILE_INLINE void store_quad(float* to, Quad quad) {
  if constexpr (Count == kQuad) return store(to, quad);
  if constexpr (Count >= 2) store(to, bit_cast<Vector<int64_t, 2>>(quad)[0]);
  if constexpr (Count % 2 == 1) store(to + Count - 1, bit_cast<Vector<int32_t, kQuad>>(quad)[Count - 1]);
}

// The vector whose quads are `quad(0)`, `quad(1)` and so on.
template <typename GetQuad>
TENSTILE_INLINE Floats join_quads(const GetQuad& quad) {
#if defined(TENSTILE_AVX512)
  const Floats half = _mm512_insertf32x4(_mm512_castps128_ps512(quad(0)), quad(1), 1);
  return _mm512_insertf32x4(_mm512_insertf32x4(half, quad(2), 2), quad(3), 3);
#elif defined(TENSTILE_AVX2)
  return _mm256_set_m128(quad(1), quad(0));
#else
  Quad quads[kLanes / kQuad];
  for (int which = 0; which < kLanes / kQuad; ++which) quads[which] = quad(which);
  return load(quads);
#endif
}

// `which` should be known to the compiler.
TENSTILE_INLINE Quad quad_of(Floats x, int which) {
#if defined(TENSTILE_AVX512)
  if (which < 2) return which == 0 ? _mm512_extractf32x4_ps(x, 0) : _mm512_extractf32x4_ps(x, 1);
  return which == 2 ? _mm512_extractf32x4_ps(x, 2) : _mm512_extractf32x4_ps(x, 3);
#elif defined(TENSTILE_AVX2)
  return which == 0 ? _mm256_castps256_ps128(x) : _mm256_extractf128_ps(x, 1);
#else
  return load<Quad>(reinterpret_cast<const float*>(&x) + which * kQuad);
#endif
}

// Lane i of the result is lane `Source(i)` of `a` followed by `b`.
template <auto Source, int... Lane>
TENSTILE_INLINE Floats shuffle(Floats a, Floats b, std::integer_sequence<int, Lane...> /*lanes*/) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, Source(Lane)...);
#else
  return __builtin_shuffle(a, b, Ints{std::integral_constant<int, Source(Lane)>::value...});
#endif
}

template <int Half>
constexpr int zipped_lane(int lane) {
  return lane % 2 * kLanes + lane / 4 * 4 + Half * 2 + lane % 4 / 2;
}

template <int Span, int Half>
constexpr int spliced_lane(int lane) {
  return (lane & Span ? kLanes - Span : 0) + lane + Half * Span;
}

// Interleaves the first or second half of each quad.
template <int Half>
TENSTILE_INLINE Floats zip(Floats a, Floats b) {
  return shuffle<zipped_lane<Half>>(a, b, std::make_integer_sequence<int, kLanes>());
}

// Interleaves the even or odd runs of `Span` lanes.
template <int Span, int Half>
TENSTILE_INLINE Floats splice(Floats a, Floats b) {
  return shuffle<spliced_lane<Span, Half>>(a, b, std::make_integer_sequence<int, kLanes>());
}

template <int Span>
TENSTILE_INLINE void transpose_quads(Floats (&rows)[kLanes]) {
  if constexpr (Span < kLanes) {
    TENSTILE_UNROLLED for (int row = 0; row < kLanes; ++row) {
      if (row & Span) continue;
      const Floats upper = rows[row], lower = rows[row + Span];
      rows[row] = splice<Span, 0>(upper, lower);
      rows[row + Span] = splice<Span, 1>(upper, lower);
    }
    transpose_quads<2 * Span>(rows);
  }
}

// Transposes the square that each quad makes with the same quad of the other three vectors.
TENSTILE_INLINE void transpose_within_quads(Floats* four) {
  const Floats even_low = zip<0>(four[0], four[2]), even_high = zip<1>(four[0], four[2]);
  const Floats odd_low = zip<0>(four[1], four[3]), odd_high = zip<1>(four[1], four[3]);
  four[0] = zip<0>(even_low, odd_low);
  four[1] = zip<1>(even_low, odd_low);
  four[2] = zip<0>(even_high, odd_high);
  four[3] = zip<1>(even_high, odd_high);
}

TENSTILE_INLINE void transpose(Floats (&rows)[kLanes]) {
  TENSTILE_UNROLLED for (int row = 0; row < kLanes; row += kQuad) transpose_within_quads(rows + row);
  transpose_quads<4>(rows);
}

// Leaves the fold of all the quads in the first.
template <int Span, typename Combine>
TENSTILE_INLINE Floats fold_quads(Floats x, const Combine& combine) {
  if constexpr (Span < 4) {
    return x;
  } else {
    return fold_quads<Span / 2>(combine(x, splice<Span, 1>(x, x)), combine);
  }
}

// The fold of each vector's lanes, in the first quad.
template <typename Combine>
TENSTILE_INLINE Floats fold_each(const Floats (&four)[4], const Combine& combine) {
  const auto zipped = [&](Floats a, Floats b) { return combine(zip<0>(a, b), zip<1>(a, b)); };
  return fold_quads<kLanes / 2>(zipped(zipped(four[0], four[2]), zipped(four[1], four[3])), combine);
}

TENSTILE_INLINE Floats sum_each(const Floats (&four)[4]) {
  return fold_each(four, [](Floats a, Floats b) { return a + b; });
}

}  // namespace tenstile::cpu::TENSTILE_ISA
