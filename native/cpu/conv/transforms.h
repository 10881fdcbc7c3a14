// Winograd's F(4, 3), as in Lavin and Gray (2016): 4 results of a filter of 3 taps take 6 products, and
// not 12. The points are 0, ±5/8, ±3/2 and infinity, which round less than the usual whole numbers do.
#pragma once

#include "cpu/matmul/shuffle.h"

namespace tenstile::cpu::TENSTILE_ISA::winograd {

inline constexpr int kTaps = 3, kResults = 4, kPoints = kTaps + kResults - 1;
inline constexpr float kNear = 0.625f, kFar = 1.5f;

TENSTILE_INLINE Floats add_times(Floats sum, float factor, Floats x) {
  return multiply_add(splat(factor), x, sum);
}

struct OfWeights {
  static constexpr int kFrom = kTaps, kTo = kPoints;

  TENSTILE_INLINE static void apply(const Floats (&g)[kFrom], Floats (&u)[kTo]) {
    const Floats near = add_times(g[0], kNear * kNear, g[2]), far = add_times(g[0], kFar * kFar, g[2]);
    u[0] = g[0];
    u[1] = add_times(near, kNear, g[1]);
    u[2] = add_times(near, -kNear, g[1]);
    u[3] = add_times(far, kFar, g[1]);
    u[4] = add_times(far, -kFar, g[1]);
    u[5] = g[2];
  }
};

// It takes over the weights' divisors, since it is done once for all the filters.
struct OfPixels {
  static constexpr int kFrom = kPoints, kTo = kPoints;

  TENSTILE_INLINE static void apply(const Floats (&d)[kFrom], Floats (&v)[kTo]) {
    constexpr float kNear2 = kNear * kNear, kFar2 = kFar * kFar;
    const auto outermost = [&](int first) {
      return add_times(add_times(d[first + 4], -(kNear2 + kFar2), d[first + 2]), kNear2 * kFar2, d[first]);
    };
    const auto pair = [&](int first, float point, float other) {
      const float scale = 1 / (2 * point * point * (point * point - other * other));
      const Floats even = add_times(d[4], -other * other, d[2]) * scale;
      const Floats odd = add_times(d[3], -other * other, d[1]);
      v[first] = add_times(even, point * scale, odd);
      v[first + 1] = add_times(even, -point * scale, odd);
    };
    v[0] = outermost(0) * (1 / (kNear2 * kFar2));
    pair(1, kNear, kFar);
    pair(3, kFar, kNear);
    v[5] = outermost(1);
  }
};

struct OfSums {
  static constexpr int kFrom = kPoints, kTo = kResults;

  TENSTILE_INLINE static void apply(const Floats (&m)[kFrom], Floats (&y)[kTo]) {
    const Floats near_even = m[1] + m[2], near_odd = (m[1] - m[2]) * kNear;
    const Floats far_even = m[3] + m[4], far_odd = (m[3] - m[4]) * kFar;
    y[0] = m[0] + near_even + far_even;
    y[1] = near_odd + far_odd;
    y[2] = add_times(near_even * (kNear * kNear), kFar * kFar, far_even);
    y[3] = add_times(add_times(m[5], kNear * kNear, near_odd), kFar * kFar, far_odd);
  }
};

// Down the columns of a square and then along its rows, from `read(row, column)` to `write(row, column,
// value)`.
template <typename Transform, typename Read, typename Write>
TENSTILE_INLINE void transform(const Read& read, const Write& write) {
  constexpr int kFrom = Transform::kFrom, kTo = Transform::kTo;
  Floats columns[kFrom][kTo], line[kFrom], results[kTo];
  TENSTILE_UNROLLED for (int column = 0; column < kFrom; ++column) {
    TENSTILE_UNROLLED for (int row = 0; row < kFrom; ++row) line[row] = read(row, column);
    Transform::apply(line, columns[column]);
  }
  TENSTILE_UNROLLED for (int row = 0; row < kTo; ++row) {
    TENSTILE_UNROLLED for (int column = 0; column < kFrom; ++column) line[column] = columns[column][row];
    Transform::apply(line, results);
    TENSTILE_UNROLLED for (int column = 0; column < kTo; ++column) write(row, column, results[column]);
  }
}

}  // namespace tenstile::cpu::TENSTILE_ISA::winograd
