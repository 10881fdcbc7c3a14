#include "cpu/conv/scheme.h"

#include "cpu/matmul/kernels.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// With lanes of windows, a block's panels take under half of a 512 KiB L2.
constexpr int64_t kBlockFloats = 60 * 1024, kMostBlockDepth = 576;
// Pixels that are not packed are not prefetched, and had better stay in L1 from one tile to the next.
constexpr int64_t kMostUnpackedDepth = 192;
// So many filters' partial sums wait for the next block.
constexpr int64_t kMostRowFilters = 1024;

// With lanes of filters, a block's weights stay in L1 beside a cache line of each of its channels.
constexpr int64_t kMostLaneDepth = 160, kMostLaneChannels = 96;
// Filters of one tap use a cache line of pixels too briefly to wait for it, unless the image is small.
constexpr int64_t kMostPointwiseWindows = 256;

// Each window is one pixel, and each pixel a window.
WindowAxis pointwise(int64_t length, int64_t pitch) { return {length, pitch, 1, 1, 1, 0, length}; }

bool is_pointwise(const WindowAxis& axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.padding == 0 && axis.windows == axis.length;
}

// Whether a channel already is what its plane would be.
bool are_planes(const ConvProblem& problem) {
  const WindowAxis &down = problem.down, &across = problem.across;
  const bool is_contiguous = across.pitch == 1 && (down.length == 1 || down.pitch == across.length);
  return problem.image_dtype == DType::kF32 && is_contiguous && is_pointwise(down) && is_pointwise(across);
}

// Whether one pixel of so many channels fits in L1. Lines that are whole pages apart compete for one set.
bool spread_in_cache(int64_t channels, int64_t pitch) {
  constexpr int64_t kPageFloats = 1024, kWaysToSpare = 4;
  const int64_t alignment = (pitch | kPageFloats) & -(pitch | kPageFloats);
  return channels <= kPageFloats / alignment * kWaysToSpare;
}

// The size of the fewest even blocks of up to `largest` terms, each a whole number of units.
int64_t block_depth_for(int64_t depth, int64_t unit, int64_t largest) {
  return divide_up(depth / unit, divide_up(depth / unit, most(1, largest / unit))) * unit;
}

Scheme by_windows(const ConvProblem& problem) {
  const int64_t windows = problem.windows();
  const Planes planes(problem.image_dtype, problem.down, problem.across);
  const bool packs = problem.taps() == 1 && problem.filters > kTileRows;
  const int64_t line = planes.row_pitch() == problem.across.windows ? windows : problem.across.windows;
  const int64_t depth = block_depth_for(problem.depth(), 1, packs ? kMostBlockDepth : kMostUnpackedDepth);
  return {
      .lanes = packs ? Lanes::kPackedWindows : Lanes::kWindows,
      .planes = planes,
      .down = problem.down,
      .across = problem.across,
      // A vector that is not full would read past the end of the images.
      .reads_images = are_planes(problem) && (packs || windows % kLanes == 0),
      .run_length = line,
      .runs = windows / line,
      .block_depth = depth,
      .most_filters = kMostRowFilters,
      .most_vectors = least(kMostVectors, kBlockFloats / (depth * kPanelWidth) * kPanelVectors),
  };
}

// Its planes are a plain copy of the image, or with one tap, of the pixel that each window sees.
Scheme by_filters(const ConvProblem& problem) {
  const int64_t taps = problem.taps();
  const auto copied = [&](const WindowAxis& axis) {
    return taps == 1 ? axis : pointwise(axis.length, axis.pitch);
  };
  const auto walked = [&](const WindowAxis& axis) {
    return taps == 1 ? pointwise(axis.windows, axis.pitch) : axis;
  };
  const int64_t depth =
      block_depth_for(problem.depth(), taps, least(kMostLaneDepth, kMostLaneChannels * taps));
  const bool are_usable = taps == 1 ? are_planes(problem) : problem.image_dtype == DType::kF32;
  return {
      .lanes = Lanes::kFilters,
      .planes = {problem.image_dtype, copied(problem.down), copied(problem.across)},
      .down = walked(problem.down),
      .across = walked(problem.across),
      .reads_images = are_usable && spread_in_cache(depth / taps, problem.channel_pitch),
      .run_length = problem.windows(),
      .runs = 1,
      .block_depth = depth,
      .most_filters = kMostLaneFilters,
      .most_vectors = kMostLaneWindows / kLanes,
  };
}

// Each cost is a multiple of the processor's best time.
bool suits_filters(const ConvProblem& problem, const Scheme& rival) {
  if (problem.taps() > kMostPackedTaps) return false;
  if (problem.taps() == 1 && problem.windows() > kMostPointwiseWindows) return false;
  // Windows load vectors that straddle cache lines, the more often the wider they are.
  constexpr double kStraddlingCost = 1 + 0.01 * kLanes;
  // Filters transpose each weight and each sum, at the price of about this many multiply-adds.
  constexpr double kTurningCost = 7;
  const double turning =
      kTurningCost / least(problem.windows(), kMostLaneWindows) + kTurningCost / problem.depth();
  // A tile that is not a whole panel wide has more loads to each multiply-add.
  const int64_t lanes =
      padded(problem.filters) + (padded(problem.filters) % kPanelWidth == 0 ? 0 : kLanes / 2);
  return (1 + turning) * lanes / problem.filters <
         kStraddlingCost * padded(rival.run_length) / rival.run_length;
}

}  // namespace

Scheme scheme_for(const ConvProblem& problem) {
  const Scheme scheme = by_windows(problem);
  return problem.is_packed || suits_filters(problem, scheme) ? by_filters(problem) : scheme;
}

}  // namespace tenstile::cpu::TENSTILE_ISA
