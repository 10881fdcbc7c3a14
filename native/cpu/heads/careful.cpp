// Normalizing in f64: for that lane, and for the rare f32 row whose squares leave f32's range.
#include <algorithm>
#include <cmath>
#include <span>

#include "cpu/heads/normalize.h"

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
void normalize(const Normalization& how, std::span<const T> row, T* to) {
  const auto mean_of = [&](const auto& term) { return sum_of(row, term) / static_cast<double>(row.size()); };
  const auto map = [&](const auto& function) { std::transform(row.begin(), row.end(), to, function); };
  if (how.op == NormalizeOp::kSoftmax || how.op == NormalizeOp::kLogSoftmax) {
    const double largest = *std::max_element(row.begin(), row.end());
    const double sum = sum_of(row, [&](double x) { return std::exp(x - largest); });
    if (how.op == NormalizeOp::kSoftmax) return map([&](double x) { return std::exp(x - largest) / sum; });
    return map([&, logarithm = std::log(sum)](double x) { return (x - largest) - logarithm; });
  }
  const bool centres = how.op == NormalizeOp::kLayerNorm;
  const double rough = centres ? mean_of([](double x) { return x; }) : 0;
  const double rest = centres ? mean_of([&](double x) { return x - rough; }) : 0;
  const auto centred = [&](double x) { return (x - rough) - rest; };
  const double deviation =
      std::sqrt(mean_of([&](double x) { return centred(x) * centred(x); }) + how.epsilon);
  map([&](double x) { return centred(x) / deviation; });
}

}  // namespace

void normalize_carefully(const Normalization& how, const float* from, float* to) {
  normalize(how, std::span(from, how.length), to);
}

void normalize_carefully(const Normalization& how, const double* from, double* to) {
  normalize(how, std::span(from, how.length), to);
}

}  // namespace tenstile::cpu
