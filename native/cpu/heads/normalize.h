#pragma once

#include <cstdint>

namespace tenstile::cpu {

// In the order of NORMALIZATIONS in lib/backends/cpu/.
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

// One row, slowly, in f64. `to` may be `from`.
void normalize_carefully(const Normalization& how, const float* from, float* to);
void normalize_carefully(const Normalization& how, const double* from, double* to);

#if defined(TENSTILE_ISA)
namespace TENSTILE_ISA {
// One row. Meanwhile it prefetches the row after `from`, and a row at `upcoming`.
void normalize_row(const Normalization& how, Affine affine, const float* from, float* to,
                   const void* upcoming);
}  // namespace TENSTILE_ISA
#endif

}  // namespace tenstile::cpu
