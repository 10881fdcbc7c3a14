// The inner loops of reductions. Narrower compute types are widened, so a sum of f32 is kept in f64.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/list.h"

namespace tenstile::cpu {

// A run of results in the making. An extra is a sum's rounding error, or where a maximum was found.
struct Partials {
  std::byte* values;
  std::byte* extras;
};

// `position` is that of the first value along the axis that is folded. All but `across` and `down` may go
// past their count as an Instruction does.
struct Fold {
  // Like "sum.f64", after the type of the values that it takes.
  const char* name;
  int input_bytes;
  // The size of a partial's value, of its extra and of a result.
  int bytes;
  void (*start)(Partials partials, int64_t count);
  // Folds each of `count` adjacent rows into its partial.
  void (*across)(Partials partials, int64_t count, const std::byte* rows, int64_t length, int64_t position);
  // Folds each of the `count` columns of `length` adjacent rows into its partial.
  void (*down)(Partials partials, int64_t count, const std::byte* rows, int64_t length, int64_t position);
  void (*merge)(Partials partials, int64_t count, Partials others);
  // Leaves the results in `values`.
  void (*finish)(Partials partials, int64_t count);
};

#if defined(TENSTILE_ISA)
namespace TENSTILE_ISA {
extern const List<Fold> kFolds;
}
#endif

}  // namespace tenstile::cpu
