// Reads a job's queries, and then once, a chunk at a time, the keys and values that they see. The members of
// a crew have other queries and share the reading of the keys, or have the same queries and split the keys.
#include "dataflow/crew.h"
#include "dataflow/key_ranges.h"

namespace tenstile {

[[gnu::noinline]] inline Factor read_factor(Arguments& arguments, const Walk& walk) {
  return {arguments, walk.axes()};
}

// It only just fits in Wormhole's 16 KiB, so what runs once for a chunk is compiled for size.
class AttentionReader {
 public:
  AttentionReader(Arguments& arguments, const Walk& walk)
      : walk_(walk),
        crew_(arguments),
        splits_keys_(arguments.next() != 0),
        slot_(arguments.next()),
        query_tiles_(arguments.next()),
        chunk_tiles_(arguments.next()),
        key_count_(arguments.next()),
        queries_(read_factor(arguments, walk)),
        keys_(read_factor(arguments, walk)),
        values_(read_factor(arguments, walk)),
        mask_(arguments, walk.axes()),
        key_start_(arguments, walk.axes()),
        key_end_(arguments, walk.axes()),
        block_table_(arguments, walk.axes()) {}

  void run() {
    for (; job_ < Walk::tiles(); job_ += query_tiles_ * value_tiles()) read_job();
    if (splits_keys_) crew_.gather(1 + value_tiles(), walk_.rows(), 1);
  }

 private:
  // A reader has no other use for this tile. Its first half has the crew's notes.
  static uint32_t spare_tile() { return get_write_ptr(kReaderScratch) + kWriteStaging * kWideTileBytes; }

  uint32_t depth_tiles() const { return tiles_in(queries_.depth()); }
  uint32_t value_tiles() const { return tiles_in(walk_.columns()); }
  bool shares_keys() const { return crew_.size() > 1 && !splits_keys_; }
  [[gnu::noinline]] Tile queries_at(uint32_t index) const { return walk_[job_ + index * value_tiles()]; }
  Bounds bounds_at(uint32_t index) const { return {bounds_ + index * kWideTileBytes}; }

  [[gnu::noinline, gnu::cold]] void read_job() {
    push_queries();
    const Range whole = keys_to_read();
    ranges_->cut_into_chunks(whole, chunk_tiles_);
    for (uint32_t chunk = 0, done = 0; chunk == 0 || done < whole.count(); ++chunk, done += chunk_tiles_) {
      const Range tiles{whole.first + done, whole.first + lesser(done + chunk_tiles_, whole.count())};
      push_steps(chunk, tiles, done + chunk_tiles_ >= whole.count());
      push_keys_and_values(tiles);
      if (mask_.is_given()) push_masks(chunk, tiles);
    }
  }

  [[gnu::noinline, gnu::cold]] void push_queries() {
    cb_reserve_back(kBounds, kMostQueryTiles);
    cb_reserve_back(kLeft, slot_);
    bounds_ = get_write_ptr(kBounds);
    ranges_->clear();
    for (uint32_t index = 0; index < query_tiles_; ++index) {
      const Tile tile = queries_at(index);
      if (tile.extent.empty()) break;
      bounds_at(index).fetch(fetcher_, key_start_, tile, key_count_, false);
      bounds_at(index).fetch(fetcher_, key_end_, tile, key_count_, true);
      ranges_->add(bounds_at(index), tile.extent.rows);
      queries_.fetch(fetcher_, tile, {{tile.corner[0] / kTileSide, 1}, {0, depth_tiles()}},
                     get_write_ptr(kLeft) + index * depth_tiles() * queries_.tile_bytes());
    }
    cb_push_back(kBounds, kMostQueryTiles);
    cb_push_back(kLeft, slot_);
  }

  [[gnu::noinline, gnu::cold]] Range keys_to_read() {
    Range whole = ranges_->whole();
    if (splits_keys_) return whole.part(crew_.rank(), crew_.size());
    if (!shares_keys()) return whole;
    // The NoC writes to multiples of 16 bytes.
    const auto note_of = [](uint32_t member) { return spare_tile() + 16 * member; };
    const uint32_t own = note_of(crew_.rank());
    in_l1(own)[0] = whole.first;
    in_l1(own)[1] = whole.end;
    crew_.send(own, own, 2 * sizeof(uint32_t));
    crew_.meet();
    for (uint32_t member = 0; member < crew_.size(); ++member)
      whole = whole.with({in_l1(note_of(member))[0], in_l1(note_of(member))[1]});
    return whole;
  }

  [[gnu::noinline, gnu::cold]] void push_steps(uint32_t chunk, Range tiles, bool is_last) const {
    cb_reserve_back(kSteps, 1);
    volatile uint32_t* words = in_l1(get_write_ptr(kSteps));
    words[kFirstKeyTile] = tiles.first;
    words[kIsLastChunk] = is_last;
    words[kMerges] = splits_keys_ && crew_.rank() == 0;
    for (uint32_t index = 0; index < query_tiles_; ++index)
      words[kFirstStep + index] = ranges_->step(index, chunk, tiles).word();
    cb_push_back(kSteps, 1);
  }

  [[gnu::noinline, gnu::cold]] void push_keys_and_values(Range tiles) {
    cb_reserve_back(kRight, slot_);
    cb_reserve_back(kValues, slot_);
    const Range own = shares_keys() ? tiles.part(crew_.rank(), crew_.size()) : tiles;
    const uint32_t offset = own.first - tiles.first;
    if (block_table_.is_given()) {
      fetch_blocks(tiles, own);
    } else {
      fetch({own.first, own.count()}, offset);
    }
    if (shares_keys()) {
      crew_.meet();
      if (own.count() > 0) {
        crew_.send(keys_at(offset), keys_at(offset), keys_at(own.count()) - keys_at(0));
        crew_.send(values_at(offset), values_at(offset), values_at(own.count()) - values_at(0));
      }
      crew_.meet();
    }
    cb_push_back(kRight, slot_);
    cb_push_back(kValues, slot_);
  }

  [[gnu::noinline]] uint32_t keys_at(uint32_t offset) const {
    return get_write_ptr(kRight) + offset * depth_tiles() * keys_.tile_bytes();
  }

  [[gnu::noinline]] uint32_t values_at(uint32_t offset) const {
    return get_write_ptr(kValues) + offset * value_tiles() * values_.tile_bytes();
  }

  [[gnu::noinline, gnu::cold]] void fetch(Span stored, uint32_t offset) {
    if (stored.count == 0) return;
    const Tile head = queries_at(0);
    keys_.fetch(fetcher_, head, {stored, {0, depth_tiles()}}, keys_at(offset));
    values_.fetch(fetcher_, head, {{0, value_tiles()}, stored, Panel::kDepthOutermost}, values_at(offset));
  }

  // Gives the address of the table's entries. Their distance is 0 if it is a broadcast.
  [[gnu::noinline, gnu::cold]] Series fetch_entries(Range tiles) {
    Tile entries = queries_at(0);
    entries.corner[0] = 0;
    entries.corner[1] = tiles.first;
    entries.extent = {1, tiles.count()};
    const View table = block_table_.access().view;
    return {fetcher_.fetch_indices(table, entries), table.strides.across() == 0 ? 0U : 1U};
  }

  // Blocks that follow each other in the pool come together.
  [[gnu::noinline, gnu::cold]] void fetch_blocks(Range tiles, Range own) {
    if (tiles.count() == 0) return;
    const Series entries = fetch_entries(tiles);
    Span run{0, 0};
    for (uint32_t tile = tiles.first; tile <= tiles.end; ++tile) {
      const uint32_t block = tile < tiles.end ? in_l1(entries.first)[(tile - tiles.first) * entries.step] : 0;
      const bool is_wanted =
          tile < tiles.end && is_in_pool(block, tile) && tile >= own.first && tile < own.end;
      if (!is_wanted || block != run.first + run.count) {
        fetch(run, tile - run.count - tiles.first);
        run = {block, 0};
      }
      if (is_wanted) ++run.count;
    }
  }

  // An entry that is not may hold anything, so long as no query sees its keys.
  [[gnu::noinline, gnu::cold]] bool is_in_pool(uint32_t block, uint32_t tile) const {
    const uint32_t blocks = keys_.length() / kTileSide;
    if (block < blocks) return true;
    const Range keys{tile * kTileSide, (tile + 1) * kTileSide};
    bool is_seen = false;
    for (uint32_t index = 0; index < ranges_->size(); ++index) {
      for (uint32_t row = queries_at(index).extent.rows; row-- > 0;)
        is_seen = is_seen || bounds_at(index).of(row).within(keys).count() > 0;
    }
    if (is_seen) report_fault(get_write_ptr(kReaderScratch), Fault::kBlock, block, blocks);
    return false;
  }

  [[gnu::noinline, gnu::cold]] void push_masks(uint32_t chunk, Range tiles) {
    const View mask = mask_.access().view;
    for (uint32_t index = 0; index < ranges_->size(); ++index) {
      const Step step = ranges_->step(index, chunk, tiles);
      Tile tile = queries_at(index);
      for (uint32_t done = 0; done < step.count(); ++done) {
        tile.corner[1] = (tiles.first + step.offset() + done) * kTileSide;
        tile.extent.columns = clipped(tile.corner[1], kTileSide, key_count_);
        cb_reserve_back(kMask, 1);
        fetcher_.request(mask, tile, get_write_ptr(kMask));
        fetcher_.wait();
        Fetcher::complete(mask, tile.extent, get_write_ptr(kMask));
        cb_push_back(kMask, 1);
      }
    }
  }

  const Walk& walk_;
  Crew crew_;
  bool splits_keys_;
  // What queries, keys or values always take of their circular buffer, so that none wraps.
  uint32_t slot_;
  uint32_t query_tiles_;
  uint32_t chunk_tiles_;
  uint32_t key_count_;
  Factor queries_;
  Factor keys_;
  Factor values_;
  Optional mask_;
  Optional key_start_;
  Optional key_end_;
  Optional block_table_;
  Fetcher fetcher_{get_write_ptr(kReaderScratch)};
  // The job's first turn of the walk, and where its bounds are.
  uint32_t job_ = 0;
  uint32_t bounds_ = 0;
  KeyRanges* ranges_ = const_cast<KeyRanges*>(in_l1<KeyRanges>(spare_tile() + kWideTileBytes / 2));
};

}  // namespace tenstile

void kernel_main() {
  using namespace tenstile;
  if (Walk::tiles() == 0) return;
  Arguments arguments;
  const Walk walk(arguments);
  AttentionReader(arguments, walk).run();
}
