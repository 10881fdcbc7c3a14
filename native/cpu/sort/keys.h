// Sorting works on unsigned keys, which ascend in the order that is wanted of their values.
#pragma once

#include "cpu/problem.h"

namespace tenstile::cpu {

// `Key` is as wide as the values' compute type.
template <typename Key>
struct Keyed {
  Key key;
  int32_t index;
};

// Neighbouring values of a row, in their compute type.
struct Stretch {
  DType compute_type;
  bool is_descending;
  const void* values;
  int32_t first_index, count;
};

// A stretch is dealt into this many groups, to find a bound that few of its keys are within.
inline constexpr int64_t kKeyGroups = 32;

template <typename Key>
struct KeyLoops {
  // Lists in order those whose keys are at most `bound`, and counts them. `to` has room for all.
  int64_t (*collect)(const Stretch& stretch, Key bound, Keyed<Key>* to);
  // The least key of each group. It passes over what is left after the last whole round.
  void (*least_of_groups)(const Stretch& stretch, Key* to);
};

struct SortLoops {
  KeyLoops<uint32_t> narrow;
  KeyLoops<uint64_t> wide;
};

#if defined(TENSTILE_ISA)
namespace TENSTILE_ISA {
extern const SortLoops kSortLoops;
}
#endif

}  // namespace tenstile::cpu
