// How the groups of a convolution are computed. It depends on the problem alone, never on the threads.
#pragma once

#include "cpu/conv/planes.h"

namespace tenstile::cpu::TENSTILE_ISA {

// The most windows that are computed in one go.
inline constexpr int64_t kMostWindows = 1024;
inline constexpr int64_t kMostVectors = kMostWindows / kLanes;
// The largest piece with lanes of filters.
inline constexpr int64_t kMostLaneFilters = 64, kMostLaneWindows = 512;

// What the lanes of a vector of sums are.
enum class Lanes {
  // Neighbouring windows, whose pixels are read where they lie.
  kWindows,
  // The same, with the pixels first copied into panels. It is for filters of one tap.
  kPackedWindows,
  // Filters, whose weights are in panels or are first copied into them.
  kFilters,
};

struct Scheme {
  Lanes lanes;
  Planes planes;
  // How the windows move over what is read.
  WindowAxis down, across;
  // Whether the images are read where they lie, and not laid out as Planes.
  bool reads_images;
  // Windows are shared out and delivered in vectors, none of which holds windows of two runs. A run is a line
  // of windows, along which a tap reads neighbouring floats, or with kFilters all of them.
  int64_t run_length, runs;
  // The sums are taken this many terms at a time.
  int64_t block_depth;
  // The largest piece whose work stays in cache.
  int64_t most_filters, most_vectors;

  TENSTILE_INLINE int64_t run_vectors() const { return divide_up(run_length, kLanes); }
  TENSTILE_INLINE int64_t vectors() const { return runs * run_vectors(); }
  TENSTILE_INLINE int64_t first_window_of(int64_t vector) const {
    return vector / run_vectors() * run_length + vector % run_vectors() * kLanes;
  }
};

Scheme scheme_for(const ConvProblem& problem);

}  // namespace tenstile::cpu::TENSTILE_ISA
