#pragma once

#include <cstdint>

namespace tenstile::cpu {

// addon/numberings.cpp names each for TypeScript.
enum class NormalizeOp { kSoftmax, kLogSoftmax, kLayerNorm, kRmsNorm };

struct Normalization {
  NormalizeOp op;
  int64_t length;
  double epsilon;
};

// What a norm's result is multiplied by and what is then added, for each element of a row. A null weight
// stands for neither.
struct Affine {
  const float* weight = nullptr;
  const float* bias = nullptr;
};

// Up to this length, beginning and ending a row costs more than giving it a lane of its own.
constexpr int64_t longest_short_row(int64_t lanes) { return 32 + 2 * lanes; }
// So many short rows are transposed together.
inline constexpr int64_t kShortRowsAtOnce = 32;

// Adjacent rows. `to` may be `from`.
struct RowsToNormalize {
  const float* from;
  float* to;
  int64_t count;
  // Where as many results will be stored next. Those places are prefetched, as are the rows that follow
  // `from`.
  const float* upcoming;
};

// One row, slowly, in f64. `to` may be `from`.
void normalize_carefully(const Normalization& how, const float* from, float* to);
void normalize_carefully(const Normalization& how, const double* from, double* to);

#if defined(TENSTILE_ISA)
namespace TENSTILE_ISA {
void normalize_rows(const Normalization& how, Affine affine, const RowsToNormalize& rows);
}  // namespace TENSTILE_ISA
#endif

}  // namespace tenstile::cpu
