// How attention's reader tells its compute kernel what to do with a chunk of keys.
#pragma once

#include "common/tile.h"

namespace tenstile {

// A job is at most this many tiles of queries. Their bounds always take this much of kBounds.
constexpr uint32_t kMostQueryTiles = 8;

// The words of a chunk's tile in kSteps. A step follows for each tile of queries.
enum ChunkWord : uint32_t { kFirstKeyTile, kIsLastChunk, kMerges, kFirstStep };

// What one tile of queries does with a chunk. Tiles start and finish in order, so their sums wait in a queue.
class Step {
 public:
  static constexpr uint32_t kNone = 0;

  explicit Step(uint32_t word) : word_(word) {}
  Step(bool is_first, bool is_last, uint32_t offset, uint32_t count, uint32_t partly_seen)
      : word_(1 | uint32_t{is_first} << 1 | uint32_t{is_last} << 2 | offset << 8 | count << 16 |
              partly_seen << 24) {}

  uint32_t word() const { return word_; }
  bool is_first() const { return (word_ >> 1 & 1) != 0; }
  bool is_last() const { return (word_ >> 2 & 1) != 0; }
  // Which of the chunk's tiles it takes. There may be none.
  uint32_t offset() const { return word_ >> 8 & 0xff; }
  uint32_t count() const { return word_ >> 16 & 0xff; }
  // Whether some query does not see all of one of those.
  bool is_partly_seen(uint32_t tile) const { return (word_ >> 24 >> tile & 1) != 0; }

 private:
  uint32_t word_;
};

}  // namespace tenstile
