// Which keys each tile of attention's queries sees, and so in which chunks it takes a step.
#pragma once

#include "common/steps.h"
#include "dataflow/factor.h"

namespace tenstile {

// An operand that may be left out. It is read from the arguments at each use, since the stack is small.
class Optional {
 public:
  [[gnu::noinline]] Optional(Arguments& arguments, uint32_t axes)
      : is_given_(arguments.next() != 0), axes_(axes), start_(arguments) {
    static_cast<void>(Access(arguments, axes));
  }

  bool is_given() const { return is_given_; }

  Access access() const {
    Arguments arguments = start_;
    return {arguments, axes_};
  }

 private:
  bool is_given_;
  uint32_t axes_;
  Arguments start_;
};

constexpr uint32_t greater(uint32_t a, uint32_t b) { return a < b ? b : a; }

// From `first` up to `end`, if that is anything.
struct Range {
  uint32_t first;
  uint32_t end;

  static constexpr Range none() { return {UINT32_MAX, 0}; }
  uint32_t count() const { return first < end ? end - first : 0; }
  Range within(Range other) const { return {greater(first, other.first), lesser(end, other.end)}; }

  Range with(Range other) const {
    return other.count() == 0 ? *this : Range{lesser(first, other.first), greater(end, other.end)};
  }

  // One of several parts that are as even as can be.
  Range part(uint32_t index, uint32_t parts) const {
    return {first + count() * index / parts, first + count() * (index + 1) / parts};
  }
};

// A tile in L1. Its left faces have each query's first key in their even columns, and its end in the odd
// ones.
struct Bounds {
  uint32_t address;

  Range of(uint32_t row) const {
    return {in_l1(address)[index_in_tile(row, 0)], in_l1(address)[index_in_tile(row, 1)]};
  }

  // Fills the even or the odd columns, with values that are kept within the keys that there are.
  [[gnu::noinline]] void fetch(Fetcher& fetcher, const Optional& bound, Tile queries, uint32_t keys,
                               bool is_end) const {
    queries.corner[1] = 0;
    queries.extent.columns = 1;
    const View view = bound.access().view;
    const uint32_t fetched = bound.is_given() ? fetcher.fetch_indices(view, queries) : 0;
    const uint32_t otherwise = is_end ? keys : 0;
    for (uint32_t row = 0; row < queries.extent.rows; ++row) {
      const uint32_t distinct_row = view.strides.down() == 0 ? 0 : row;
      const uint32_t value = bound.is_given() ? in_l1(fetched)[index_in_tile(distinct_row, 0)] : otherwise;
      const uint32_t clamped = static_cast<int32_t>(value) < 0 ? 0 : lesser(value, keys);
      volatile uint32_t* columns = in_l1(address) + index_in_tile(row, is_end ? 1 : 0);
      for (uint32_t column = 0; column < kFaceSide; column += 2) columns[column] = clamped;
    }
  }
};

// Those of one job.
class KeyRanges {
 public:
  uint32_t size() const { return size_; }
  void clear() { size_ = 0; }

  [[gnu::noinline]] void add(Bounds bounds, uint32_t rows) {
    Range by_any = Range::none();
    Range by_all{0, UINT32_MAX};
    for (uint32_t row = 0; row < rows; ++row) {
      const Range keys = bounds.of(row);
      by_any = by_any.with(keys);
      by_all = by_all.within(keys);
    }
    seen_[size_].by_any = {by_any.first / kTileSide, tiles_in(by_any.end)};
    seen_[size_++].by_all = {tiles_in(by_all.first), by_all.end / kTileSide};
  }

  Range whole() const {
    Range whole = Range::none();
    for (uint32_t index = 0; index < size_; ++index) whole = whole.with(seen_[index].by_any);
    return whole;
  }

  // A tile takes empty steps where that keeps the starts and the finishes in order.
  [[gnu::noinline]] void cut_into_chunks(Range whole, uint32_t chunk_tiles) {
    uint32_t last = 0;
    for (uint32_t index = 0; index < size_; ++index) {
      const Range own = seen_[index].by_any.within(whole);
      if (own.count() > 0) last = greater(last, (own.end - 1 - whole.first) / chunk_tiles);
      seen_[index].last_chunk = last;
    }
    uint32_t first = last;
    for (uint32_t index = size_; index-- > 0;) {
      const Range own = seen_[index].by_any.within(whole);
      if (own.count() > 0) first = lesser(first, (own.first - whole.first) / chunk_tiles);
      first = lesser(first, seen_[index].last_chunk);
      seen_[index].first_chunk = first;
    }
  }

  [[gnu::noinline]] Step step(uint32_t index, uint32_t chunk, Range tiles) const {
    const Seen& seen = seen_[index];
    if (index >= size_ || chunk < seen.first_chunk || chunk > seen.last_chunk) return Step(Step::kNone);
    const Range taken = seen.by_any.within(tiles);
    uint32_t partly_seen = 0;
    for (uint32_t tile = taken.first; tile < taken.end; ++tile) {
      if (tile < seen.by_all.first || tile >= seen.by_all.end) partly_seen |= 1 << (tile - taken.first);
    }
    const uint32_t offset = taken.count() > 0 ? taken.first - tiles.first : 0;
    return {chunk == seen.first_chunk, chunk == seen.last_chunk, offset, taken.count(), partly_seen};
  }

 private:
  struct Seen {
    // In tiles: those of which any query sees a key, and those of which all see all.
    Range by_any;
    Range by_all;
    uint32_t first_chunk;
    uint32_t last_chunk;
  };

  Seen seen_[kMostQueryTiles];
  uint32_t size_;
};

}  // namespace tenstile
