// The shape of a tile, and the circular buffers that carry tiles between a core's kernels.
#pragma once

#include <cstdint>

namespace tenstile {

constexpr uint32_t kTileSide = 32;
constexpr uint32_t kFaceSide = 16;
constexpr uint32_t kFaceElements = kFaceSide * kFaceSide;
constexpr uint32_t kTileElements = kTileSide * kTileSide;
constexpr uint32_t kWideTileBytes = 4 * kTileElements;

// An expression's operands take the circular buffers from 0. lib/backends/tenstorrent/lower/program.ts has
// the rest.
enum CircularBufferIndex : uint32_t {
  kLeft = 12,
  kRight,
  kValues,
  kMask,
  kOutput,
  kReaderScratch,
  kWriterScratch,
  kKept,
  kState,
  kWeights,
  kBounds,
  kShared,
  kGathered,
  kSteps,
  kCurrent,
};

// How much of a tile, from its top left corner, is not padding.
struct Extent {
  uint32_t rows;
  uint32_t columns;

  bool empty() const { return rows == 0 || columns == 0; }
  bool full() const { return rows == kTileSide && columns == kTileSide; }
};

constexpr uint32_t lesser(uint32_t a, uint32_t b) { return a < b ? a : b; }
constexpr uint32_t tiles_in(uint32_t length) { return (length + kTileSide - 1) / kTileSide; }

// How many of `most` places from `first` lie before `end`.
constexpr uint32_t clipped(uint32_t first, uint32_t most, uint32_t end) {
  return first < end ? lesser(most, end - first) : 0;
}

constexpr uint32_t index_in_tile(uint32_t row, uint32_t column) {
  const uint32_t face = 2 * (row / kFaceSide) + column / kFaceSide;
  return face * kFaceElements + row % kFaceSide * kFaceSide + column % kFaceSide;
}

}  // namespace tenstile
