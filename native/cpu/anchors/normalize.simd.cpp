// softmax and the norms with vectors along each row. Where a row is not whole vectors, its last vector
// overlaps the one before.
#include "cpu/anchors/normalize_rows.h"
#include "cpu/problem.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// Independent accumulators, which hide an addition's latency.
constexpr int kChains = 4;
constexpr int64_t kStride = kChains * kLanes;
// Sums are moved into an f64 after this many elements, so that their error does not grow with the row.
constexpr int64_t kSpan = 32 * kStride;

struct Row {
  const float* from;
  float* to;
  int64_t length;
  // Where results will be stored later.
  const float* upcoming = nullptr;

  TENSTILE_INLINE int64_t last_vector() const { return length - kLanes; }
};

// Memory is slow to come, so the next row's input and output are asked for during the arithmetic on this one.
// Each of `Sweeps` sweeps asks for its own part of them, since a burst of requests would stall it.
template <int Sweep, int Sweeps>
struct Prefetch {
  TENSTILE_INLINE static void during(Row row, int64_t at) {
    const int64_t start = (Sweep * row.length + at) / Sweeps;
#pragma GCC unroll 4
    for (int64_t line = 0; line < kStride / Sweeps; line += kFloatsPerLine) {
      __builtin_prefetch(row.from + row.length + start + line);
      __builtin_prefetch(row.upcoming + start + line);
    }
  }
};

struct NoPrefetch {
  TENSTILE_INLINE static void during(Row /*row*/, int64_t /*at*/) {}
};

// Sums `term(values, at, is_fresh)` over the row. A lane is not fresh if an earlier vector had its element.
template <typename Ahead, typename Term>
TENSTILE_INLINE double sum_over(Row row, const Term& term) {
  const auto whole = [&](int64_t at) { return term(load(row.from + at), at, ~Mask{}); };
  // It is read first, since a term may store over the row.
  const Floats last = load(row.from + row.last_vector());
  double total = 0;
  for (int64_t at = 0; at < row.length;) {
    const int64_t end = least(row.length, at + kSpan);
    Floats sums[kChains] = {};
    for (; at + kStride <= end; at += kStride) {
      Ahead::during(row, at);
#pragma GCC unroll 4
      for (int chain = 0; chain < kChains; ++chain) sums[chain] += whole(at + chain * kLanes);
    }
    for (; at + kLanes <= end; at += kLanes) sums[0] += whole(at);
    if (at < end) {
      const Mask is_fresh = lane_numbers() >= static_cast<int32_t>(at - row.last_vector());
      sums[1] += select(is_fresh, term(last, row.last_vector(), is_fresh), Floats{});
    }
    total += sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
    at = end;
  }
  return total;
}

// Stores `function(values, read)`, where `read(other)` gives the same lanes of another row.
template <typename Ahead, typename Function>
TENSTILE_INLINE void map(Row row, const Function& function) {
  const auto result = [&](int64_t at) {
    return function(load(row.from + at), [&](const float* other) { return load(other + at); });
  };
  const Floats last = result(row.last_vector());
  int64_t at = 0;
  for (; at + kStride <= row.length; at += kStride) {
    Ahead::during(row, at);
#pragma GCC unroll 4
    for (int64_t lane = 0; lane < kStride; lane += kLanes) store(row.to + at + lane, result(at + lane));
  }
  for (; at < row.last_vector(); at += kLanes) store(row.to + at, result(at));
  store(row.to + row.last_vector(), last);
}

// It rounds after each step, as the interpreter would.
template <typename Ahead, typename Function>
TENSTILE_INLINE void map_affinely(Row row, Affine affine, const Function& function) {
  if (affine.weight == nullptr) return map<Ahead>(row, [&](Floats x, auto) { return function(x); });
  if (affine.bias == nullptr)
    return map<Ahead>(row, [&](Floats x, auto read) { return function(x) * read(affine.weight); });
  map<Ahead>(row, [&](Floats x, auto read) { return function(x) * read(affine.weight) + read(affine.bias); });
}

// A NaN may be passed over: it reaches the sum anyway.
float largest_of(Row row) {
  const Floats lowest = splat(-math::kInfinity);
  Floats best[kChains] = {lowest, lowest, lowest, lowest};
  int64_t at = 0;
  for (; at + kStride <= row.length; at += kStride) {
#pragma GCC unroll 4
    for (int chain = 0; chain < kChains; ++chain)
      best[chain] = larger(best[chain], load(row.from + at + chain * kLanes));
  }
  for (; at + kLanes <= row.length; at += kLanes) best[0] = larger(best[0], load(row.from + at));
  best[1] = larger(best[1], load(row.from + row.last_vector()));
  return largest_lane(larger(larger(best[0], best[1]), larger(best[2], best[3])));
}

[[gnu::flatten]] void softmax(Row row) {
  const float largest = largest_of(row);
  const double sum = sum_over<Prefetch<0, 1>>(row, [&](Floats x, int64_t at, auto) {
    const Floats power = math::exp(x - largest);
    store(row.to + at, power);
    return power;
  });
  const auto scale = static_cast<float>(1 / sum);
  map<NoPrefetch>({row.to, row.to, row.length}, [&](Floats power, auto) { return power * scale; });
}

// The powers of 1 are counted apart, or the small ones would be lost beside them.
[[gnu::flatten]] void log_softmax(Row row) {
  const float largest = largest_of(row);
  Ints ones{};
  double rest = sum_over<Prefetch<0, 1>>(row, [&](Floats x, auto, Mask is_fresh) {
    Ints found{};
    const Floats power = power_unless_one(x - largest, found);
    ones += found & is_fresh;
    return power;
  });
  int64_t count = 0;
  for (int lane = 0; lane < kLanes; ++lane) count += ones[lane];
  rest += static_cast<double>(count - 1);
  const auto logarithm = static_cast<float>(__builtin_log1p(rest));
  map<NoPrefetch>(row, [&](Floats x, auto) { return (x - largest) - logarithm; });
}

// The first mean is only as good as an f32. Where it is large, what is left after subtracting it is summed
// again.
[[gnu::flatten]] bool layer_norm(Row row, double epsilon, Affine affine) {
  const double share = 1 / static_cast<double>(row.length);
  const auto rough =
      static_cast<float>(share * sum_over<Prefetch<0, 3>>(row, [](Floats x, auto...) { return x; }));
  const double spread =
      share * sum_over<Prefetch<1, 3>>(row, [&](Floats x, auto...) { return (x - rough) * (x - rough); });
  double rest = 0;
  if (rough * rough >= spread)
    rest = share * sum_over<NoPrefetch>(row, [&](Floats x, auto...) { return x - rough; });
  const double variance = spread - rest * rest + epsilon;
  if (!is_trustworthy(variance) || rest * rest > variance) return false;
  const double scale = 1 / __builtin_sqrt(variance);
  const Floats factor = splat(static_cast<float>(scale)), shift = splat(static_cast<float>(-rest * scale));
  map_affinely<Prefetch<2, 3>>(row, affine, [&](Floats x) { return multiply_add(x - rough, factor, shift); });
  return true;
}

[[gnu::flatten]] bool rms_norm(Row row, double epsilon, Affine affine) {
  const double squares = sum_over<Prefetch<0, 2>>(row, [](Floats x, auto...) { return x * x; });
  const double variance = squares / static_cast<double>(row.length) + epsilon;
  if (!is_trustworthy(variance)) return false;
  const auto scale = static_cast<float>(1 / __builtin_sqrt(variance));
  map_affinely<Prefetch<1, 2>>(row, affine, [&](Floats x) { return x * scale; });
  return true;
}

void normalize_row(const Normalization& how, Affine affine, Row row) {
  if (how.op == NormalizeOp::kSoftmax) return softmax(row);
  if (how.op == NormalizeOp::kLogSoftmax) return log_softmax(row);
  const bool done = how.op == NormalizeOp::kLayerNorm ? layer_norm(row, how.epsilon, affine)
                                                      : rms_norm(row, how.epsilon, affine);
  if (done) return;
  normalize_carefully(how, row.from, row.to);
  map_affinely<NoPrefetch>({row.to, row.to, row.length}, affine, [](Floats x) { return x; });
}

}  // namespace

void normalize_rows(const Normalization& how, Affine affine, const RowsToNormalize& rows) {
  if (how.length <= kLongestShortRow) return normalize_short_rows(how, affine, rows);
  for (int64_t at = 0; at < rows.count * how.length; at += how.length)
    normalize_row(how, affine, {rows.from + at, rows.to + at, how.length, rows.upcoming + at});
}

}  // namespace tenstile::cpu::TENSTILE_ISA
