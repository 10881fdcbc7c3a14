// The order in which a core visits tiles. It comes from run-time arguments, which
// lib/backends/tenstorrent/lower/arguments.ts writes, so that no size is compiled in.
#pragma once

#include "common/tile.h"

namespace tenstile {

constexpr uint32_t kMaxAxes = 12;

// A core's own arguments.
enum CoreArgument : uint32_t { kCommonStart, kFirstTile, kTileCount, kFirstRow, kFirstColumn, kOwnArguments };

inline uint32_t core_argument(uint32_t index) { return get_arg_val<uint32_t>(index); }
inline uint32_t common_argument(uint32_t index) { return get_common_arg_val<uint32_t>(index); }

// Reads the common arguments in order.
class Arguments {
 public:
  uint32_t next() { return common_argument(skip(1)); }

  // Passes over a list, and gives the index of its start.
  uint32_t skip(uint32_t count) {
    position_ += count;
    return position_ - count;
  }

 private:
  uint32_t position_ = core_argument(kCommonStart);
};

// Axis 0 runs down a tile and axis 1 across it.
struct Tile {
  uint32_t corner[kMaxAxes];
  Extent extent;
};

// A step for each axis. Negative ones wrap, and so come out right.
class Strides {
 public:
  Strides() = default;
  Strides(Arguments& arguments, uint32_t axes) : axes_(axes), first_(arguments.skip(axes)) {}

  uint32_t along(uint32_t axis) const { return common_argument(first_ + axis); }
  uint32_t down() const { return along(0); }
  uint32_t across() const { return along(1); }

  uint32_t distance_to(const Tile& tile) const {
    uint32_t distance = 0;
    for (uint32_t axis = 0; axis < axes_; ++axis) distance += tile.corner[axis] * along(axis);
    return distance;
  }

 private:
  uint32_t axes_;
  uint32_t first_;
};

// One or more nested loops, innermost first, each along one axis. A core takes a range of their turns.
class Walk {
 public:
  explicit Walk(Arguments& arguments)
      : axes_(arguments.next()),
        rows_(arguments.next()),
        columns_(arguments.next()),
        loops_(arguments.next()),
        first_loop_(arguments.skip(kLoopArguments * loops_)) {}

  uint32_t axes() const { return axes_; }
  uint32_t rows() const { return rows_; }
  uint32_t columns() const { return columns_; }
  static uint32_t tiles() { return core_argument(kTileCount); }

  // This core's tile of that number. One that lies past the edge is empty.
  [[gnu::noinline]] Tile operator[](uint32_t index) const {
    Tile tile;
    tile.corner[0] = core_argument(kFirstRow);
    tile.corner[1] = core_argument(kFirstColumn);
    for (uint32_t axis = 2; axis < axes_; ++axis) tile.corner[axis] = 0;
    uint32_t turns = core_argument(kFirstTile) + index;
    for (uint32_t loop = 0; loop < loops_; ++loop) {
      const uint32_t at = first_loop_ + kLoopArguments * loop;
      const uint32_t count = common_argument(at + kCount);
      tile.corner[common_argument(at + kAxis)] += turns % count * common_argument(at + kStep);
      turns /= count;
    }
    tile.extent = {clipped(tile.corner[0], kTileSide, rows_), clipped(tile.corner[1], kTileSide, columns_)};
    return tile;
  }

  // How many of this core's tiles, from that of this number, differ only in the innermost loop.
  uint32_t run_from(uint32_t index) const {
    const uint32_t count = innermost(kCount);
    return lesser(count - (core_argument(kFirstTile) + index) % count, tiles() - index);
  }

  // How many of a run's tiles are not empty.
  uint32_t before_edge(const Tile& first, uint32_t turns) const {
    const uint32_t axis = innermost(kAxis);
    const uint32_t step = innermost(kStep);
    if (first.extent.empty()) return 0;
    if (axis >= 2 || step == 0) return turns;
    return lesser(turns, ((axis == 0 ? rows_ : columns_) - first.corner[axis] - 1) / step + 1);
  }

  uint32_t innermost_step(const Strides& strides) const {
    return innermost(kStep) * strides.along(innermost(kAxis));
  }

 private:
  enum LoopArgument : uint32_t { kCount, kAxis, kStep, kLoopArguments };

  uint32_t innermost(LoopArgument argument) const { return common_argument(first_loop_ + argument); }

  uint32_t axes_;
  uint32_t rows_;
  uint32_t columns_;
  uint32_t loops_;
  uint32_t first_loop_;
};

}  // namespace tenstile
