// Normalizing in f64: for that compute type, and for the rare f32 row whose squares leave f32's range.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <span>

#include "cpu/anchors/normalize.h"

namespace tenstile::cpu {
namespace {

// Pairwise, so that the error grows with the logarithm of the length.
template <typename T, typename Term>
double sum_of(std::span<const T> row, const Term& term) {
  constexpr size_t kShort = 16;
  if (row.size() > kShort)
    return sum_of(row.first(row.size() / 2), term) + sum_of(row.subspan(row.size() / 2), term);
  double sum = 0;
  for (const T x : row) sum += term(x);
  return sum;
}

template <typename T>
void softmax(bool gives_logarithms, std::span<const T> row, T* to) {
  const double largest = *std::max_element(row.begin(), row.end());
  // The powers of 1 are counted apart, or the small ones would be lost beside them.
  const double ones = sum_of(row, [&](double x) { return x - largest == 0; });
  const double rest =
      (ones - 1) + sum_of(row, [&](double x) { return x - largest == 0 ? 0 : std::exp(x - largest); });
  const double logarithm = std::log1p(rest);
  std::transform(row.begin(), row.end(), to, [&](double x) {
    return gives_logarithms ? (x - largest) - logarithm : std::exp(x - largest) / (1 + rest);
  });
}

// A power of two that brings the row near 1, so that its squares are in range.
template <typename T>
double scale_for(std::span<const T> row, double epsilon) {
  double largest = std::sqrt(epsilon);
  for (const double x : row) largest = std::max(largest, std::abs(x));
  constexpr int kFurthest = 1000;
  return std::ldexp(1.0, -std::clamp(std::ilogb(largest), -kFurthest, kFurthest));
}

template <typename T>
void norm(bool centres, double epsilon, std::span<const T> row, T* to) {
  const auto mean_of = [&](const auto& term) { return sum_of(row, term) / static_cast<double>(row.size()); };
  const double scale = scale_for(row, epsilon);
  const double rough = centres ? mean_of([&](double x) { return x * scale; }) : 0;
  const double rest = centres ? mean_of([&](double x) { return x * scale - rough; }) : 0;
  const auto centred = [&](double x) { return (x * scale - rough) - rest; };
  const double spread = std::sqrt(mean_of([&](double x) { return centred(x) * centred(x); }));
  // Epsilon must not vanish in the scaling: it is all that divides a constant row.
  const double least = epsilon > 0 ? std::max(std::sqrt(epsilon) * scale, DBL_MIN) : 0;
  const double deviation = std::hypot(spread, least);
  std::transform(row.begin(), row.end(), to, [&](double x) { return centred(x) / deviation; });
}

template <typename T>
void normalize(const Normalization& how, std::span<const T> row, T* to) {
  if (how.op == NormalizeOp::kSoftmax || how.op == NormalizeOp::kLogSoftmax)
    return softmax(how.op == NormalizeOp::kLogSoftmax, row, to);
  norm(how.op == NormalizeOp::kLayerNorm, how.epsilon, row, to);
}

}  // namespace

void normalize_carefully(const Normalization& how, const float* from, float* to) {
  normalize(how, std::span(from, how.length), to);
}

void normalize_carefully(const Normalization& how, const double* from, double* to) {
  normalize(how, std::span(from, how.length), to);
}

}  // namespace tenstile::cpu
