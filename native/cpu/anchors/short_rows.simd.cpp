// softmax and the norms of short rows. The rows are transposed so that each has a lane to itself: no lane is
// idle, and nothing is summed across lanes.
#include "cpu/anchors/normalize_rows.h"
#include "cpu/convert.h"
#include "cpu/math/exponential.h"
#include "cpu/math/logarithm.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// Up to kLanes rows, with a vector for each position along them.
struct Group {
  float* data;
  int64_t length;

  TENSTILE_INLINE float* operator[](int64_t at) const { return data + at * kShortRowsAtOnce; }

  // Folds `term(values, at)` in four chains, which hides the wait for each step and keeps rounding errors
  // small.
  template <typename Combine, typename Term>
  TENSTILE_INLINE Floats fold(float identity, const Combine& combine, const Term& term) const {
    constexpr int kChains = 4;
    Floats chains[kChains] = {splat(identity), splat(identity), splat(identity), splat(identity)};
    for (int64_t start = 0; start < length; start += kChains) {
#pragma GCC unroll 4
      for (int chain = 0; chain < kChains; ++chain) {
        const int64_t at = start + chain;
        if (at < length) chains[chain] = combine(chains[chain], term(load((*this)[at]), at));
      }
    }
    return combine(combine(chains[0], chains[1]), combine(chains[2], chains[3]));
  }

  template <typename Term>
  TENSTILE_INLINE Floats sum(const Term& term) const {
    return fold(0, [](Floats a, Floats b) { return a + b; }, term);
  }

  // A NaN may be passed over: it reaches the sum anyway.
  TENSTILE_INLINE Floats largest() const {
    return fold(
        -math::kInfinity, [](Floats a, Floats b) { return larger(a, b); }, [](Floats x, auto) { return x; });
  }

  template <typename Function>
  TENSTILE_INLINE void map(const Function& function) const {
    for (int64_t at = 0; at < length; ++at) store((*this)[at], function(load((*this)[at]), at));
  }
};

[[gnu::flatten]] void softmax(Group group) {
  const Floats largest = group.largest();
  const Floats scale = 1.0f / group.sum([&](Floats x, int64_t at) {
    const Floats power = math::exp(x - largest);
    store(group[at], power);
    return power;
  });
  group.map([&](Floats power, auto) { return power * scale; });
}

// The powers of 1 are counted apart, or the small ones would be lost beside them.
[[gnu::flatten]] void log_softmax(Group group) {
  const Floats largest = group.largest();
  Ints ones{};
  const Floats others = group.sum([&](Floats x, auto) { return power_unless_one(x - largest, ones); });
  const Floats logarithm = math::log1p(convert<Floats>(ones - 1) + others);
  group.map([&](Floats x, auto) { return (x - largest) - logarithm; });
}

// A norm takes `(x - rough) * factor + shift`, in the rows whose variance can be trusted.
struct Scaling {
  Floats rough, factor, shift;
  Mask is_trusted;
};

// The mean is only as good as an f32, so what is left after subtracting it is summed again.
[[gnu::flatten]] Scaling scaling_of(Group group, const Normalization& how) {
  const auto length = static_cast<float>(group.length);
  const bool centres = how.op == NormalizeOp::kLayerNorm;
  const Floats rough = centres ? group.sum([](Floats x, auto) { return x; }) / length : Floats{};
  const Floats rest = centres ? group.sum([&](Floats x, auto) { return x - rough; }) / length : Floats{};
  const Floats spread = group.sum([&](Floats x, auto) { return (x - rough) * (x - rough); }) / length;
  const Floats variance = spread - rest * rest + static_cast<float>(how.epsilon);
  const Floats factor = 1.0f / sqrt(variance);
  return {rough, factor, -(rest * factor), is_trustworthy(variance) & (rest * rest <= variance)};
}

// `from` holds the group's `rows` rows as they came.
[[gnu::flatten]] void norm(Group group, const Normalization& how, Affine affine, const float* from,
                           int64_t rows) {
  const Scaling scaling = scaling_of(group, how);
  group.map([&](Floats x, auto) { return multiply_add(x - scaling.rough, scaling.factor, scaling.shift); });
  const bool has_doubts = !all(scaling.is_trusted);
  for (int64_t row = 0; has_doubts && row < rows; ++row) {
    if (scaling.is_trusted[row]) continue;
    float careful[kLongestShortRow];
    normalize_carefully(how, from + row * group.length, careful);
    copy_elements(sizeof(float), careful, 1, group.length, group.data + row, kShortRowsAtOnce);
  }
  if (affine.weight != nullptr) group.map([&](Floats x, int64_t at) { return x * affine.weight[at]; });
  if (affine.bias != nullptr) group.map([&](Floats x, int64_t at) { return x + affine.bias[at]; });
}

}  // namespace

void normalize_short_rows(const Normalization& how, Affine affine, const RowsToNormalize& rows) {
  const int64_t length = how.length;
  alignas(Floats) float turned[kLongestShortRow * kShortRowsAtOnce];
  for (int64_t first = 0; first < rows.count; first += kShortRowsAtOnce) {
    const int64_t count = least(kShortRowsAtOnce, rows.count - first), start = first * length;
    // Lanes without a row must hold nothing that is slow to compute with.
    if (count % kLanes != 0) __builtin_memset(turned, 0, length * kShortRowsAtOnce * sizeof(float));
    transpose_elements(sizeof(float), rows.from + start, length, length, count, turned, kShortRowsAtOnce);
    for (int64_t row = 0; row < count; row += kLanes) {
      const Group group{turned + row, length};
      const int64_t at = start + row * length;
      for (int64_t line = 0; line < kLanes * length; line += kFloatsPerLine) {
        __builtin_prefetch(rows.from + rows.count * length + at + line);
        __builtin_prefetch(rows.upcoming + at + line);
      }
      if (how.op == NormalizeOp::kSoftmax) {
        softmax(group);
      } else if (how.op == NormalizeOp::kLogSoftmax) {
        log_softmax(group);
      } else {
        norm(group, how, affine, rows.from + at, least(kLanes, count - row));
      }
    }
    transpose_elements(sizeof(float), turned, kShortRowsAtOnce, count, length, rows.to + start, length);
  }
}

}  // namespace tenstile::cpu::TENSTILE_ISA
