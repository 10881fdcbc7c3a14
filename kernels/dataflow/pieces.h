// Cuts a window that is not a whole page into pieces that are contiguous in DRAM.
#pragma once

#include "dataflow/access.h"
#include "dataflow/l1.h"

namespace tenstile {

// The tiles of a data-movement core's scratch buffer.
enum ScratchTile : uint32_t { kReadStaging, kStagedPieces, kWriteStaging, kIndexTile, kFaultReport };

// Part of one row of one face in DRAM. In L1 its elements are `step` apart.
struct Piece {
  uint64_t in_dram;
  uint32_t in_tile;
  uint32_t element_bytes;
  uint32_t count;
  uint32_t step;
  // A quantized piece is read with the rest of its block.
  Packing packing;
  // In DRAM its elements are this far apart. Only a piece that is read, and not quantized, may have gaps.
  uint32_t stride;

  bool is_quantized() const { return packing.bits != 0; }
  uint32_t bytes() const {
    return is_quantized() ? block_bytes(packing.bits) : ((count - 1) * stride + 1) * element_bytes;
  }

  // The NoC moves any number of bytes, but only between addresses that agree in their low bits.
  bool moves_directly(uint32_t alignment) const {
    return ((step == 1 && stride == 1) || count == 1) &&
           (static_cast<uint32_t>(in_dram) - in_tile) % alignment == 0;
  }
};

// Room in L1 for pieces that cannot move directly.
class Staging {
 public:
  static constexpr uint32_t kSlots = 32;

  explicit Staging(uint32_t address) : address_(address) {}

  uint32_t used() const { return used_; }
  void clear() { used_ = 0; }

  uint32_t claim(const Piece& piece) { return aligned_with(piece.in_dram, address_ + kSlotBytes * used_++); }

  // A quantized piece leaves the second half of its slot free.
  uint32_t beside_last(uint64_t in_dram) const {
    return aligned_with(in_dram, address_ + kSlotBytes * used_ - kSlotBytes / 2);
  }

 private:
  static constexpr uint32_t kLargestAlignment = 64;
  static constexpr uint32_t kSlotBytes = kWideTileBytes / kSlots;

  static uint32_t aligned_with(uint64_t in_dram, uint32_t from) {
    return from + (static_cast<uint32_t>(in_dram) - from) % kLargestAlignment;
  }

  uint32_t address_;
  uint32_t used_ = 0;
};

// How many places, `step` apart, there are among so many. Dividing is slow, and the step is usually 1.
constexpr uint32_t steps_within(uint32_t places, uint32_t step) {
  return step == 1 ? places : (places - 1) / step + 1;
}

// Evenly spaced elements of a buffer, and the part of a tile's row or column that they are.
struct Line {
  uint32_t element;
  uint32_t stride;
  uint32_t length;
  uint32_t row;
  uint32_t column;
  bool runs_down;
  // How far apart its elements are in the tile.
  uint32_t spacing = 1;
  // Whether a piece may take along the elements between its own, which is quicker than moving those singly.
  bool may_have_gaps = false;

  // How many of its elements one piece can have, of so many neighbours in DRAM.
  uint32_t count_among(uint32_t neighbours) const {
    return stride == 1 || (may_have_gaps && stride > 0) ? steps_within(neighbours, stride) : 1;
  }
};

template <typename Mover>
[[gnu::noinline]] void move_line(Mover& mover, const Buffer& buffer, Line line, uint32_t tile) {
  uint32_t& along = line.runs_down ? line.row : line.column;
  while (line.length > 0) {
    const Place place = buffer.place_of(line.element);
    const uint32_t in_dram = clipped(place.column, kFaceSide - place.column % kFaceSide, buffer.columns);
    const uint32_t in_face = steps_within(kFaceSide - along % kFaceSide, line.spacing);
    const uint32_t count = lesser(line.length, lesser(line.count_among(in_dram), in_face));
    mover.move({buffer.noc_address(place), tile + buffer.element_bytes * index_in_tile(line.row, line.column),
                buffer.element_bytes, count, line.spacing * (line.runs_down ? kFaceSide : 1),
                buffer.packing_of(place), line.stride});
    line.element += count * line.stride;
    line.length -= count;
    along += count * line.spacing;
  }
}

// What was out of range. lib/backends/tenstorrent/runtime/faults.ts has the words for each.
enum class Fault : uint32_t { kIndex = 1, kBlock };

// Tells the host, through the buffer that is every data-movement kernel's first argument.
[[gnu::noinline]] inline void report_fault(uint32_t scratch, Fault fault, uint32_t index, uint32_t length) {
  const uint32_t report = scratch + kFaultReport * kWideTileBytes;
  in_l1(report)[0] = static_cast<uint32_t>(fault);
  in_l1(report)[1] = index;
  in_l1(report)[2] = length;
  const Interleaved faults{common_argument(0), kWideTileBytes, false};
  noc_async_write(report, faults.noc_address(0, 0), 3 * sizeof(uint32_t));
  noc_async_write_barrier();
}

// The distinct indices of a gather or a scatter, in the scratch buffer.
struct Indices {
  uint32_t scratch;
  uint32_t length;
  uint32_t stride;
  bool rows_differ;

  // Gives an element's index, or reports it and gives false if it is out of range.
  bool find(uint32_t row, uint32_t column, uint32_t& index) const {
    const uint32_t given =
        in_l1(scratch + kIndexTile * kWideTileBytes)[index_in_tile(rows_differ ? row : 0, column)];
    index = static_cast<int32_t>(given) < 0 ? given + length : given;
    if (index >= length) report_fault(scratch, Fault::kIndex, given, length);
    return index < length;
  }
};

// For a window that `has_whole_rows`: one address for each row, which moves as a piece in each face.
template <typename Mover>
[[gnu::noinline]] void move_rows(Mover& mover, const Window& window, const Indices* indices, uint32_t tile) {
  const Buffer buffer = window.buffer;
  const auto [rows, columns] = window.extent;
  const Interleaved pages{buffer.address, buffer.tile_bytes(), buffer.is_in_l1};
  const uint32_t first_page = window.origin % buffer.columns / kTileSide;
  const uint32_t pages_across = tiles_in(buffer.columns);
  const uint32_t padding_rows = tiles_in(buffer.rows) * kTileSide - buffer.rows;
  const uint32_t lines_down = buffer.lines_in(window.down);
  const uint32_t lines_for_index = indices ? buffer.lines_in(indices->stride) : 0;
  const uint32_t face_bytes = buffer.element_bytes * kFaceElements;
  uint32_t line = window.origin / buffer.columns;
  for (uint32_t row = 0; row < rows; ++row, line += lines_down) {
    uint32_t index = 0;
    if (indices && !indices->find(row, 0, index)) continue;
    uint32_t stored_row = line + index * lines_for_index;
    stored_row += stored_row / buffer.rows * padding_rows;
    const uint64_t in_dram =
        pages.noc_address(stored_row / kTileSide * pages_across + first_page,
                          buffer.element_bytes * index_in_tile(stored_row % kTileSide, 0));
    const uint32_t in_tile = tile + buffer.element_bytes * index_in_tile(row, 0);
    mover.move({in_dram, in_tile, buffer.element_bytes, lesser(columns, kFaceSide), 1, {}, 1});
    if (columns > kFaceSide)
      mover.move(
          {in_dram + face_bytes, in_tile + face_bytes, buffer.element_bytes, columns - kFaceSide, 1, {}, 1});
  }
}

// Goes by columns where those are what is contiguous, as in a transpose.
template <typename Mover>
void move_pieces(Mover& mover, const Window& window, const Place& origin, uint32_t tile) {
  const auto [rows, columns] = window.extent;
  if (window.down == 1 && rows > 1 && (window.across != 1 || columns == 1)) {
    for (uint32_t column = 0; column < columns; ++column) {
      move_line(mover, window.buffer, {window.origin + column * window.across, 1, rows, 0, column, true},
                tile);
    }
    return;
  }
  if (window.has_whole_rows(origin)) return move_rows(mover, window, nullptr, tile);
  for (uint32_t row = 0; row < rows; ++row) {
    move_line(mover, window.buffer,
              {window.origin + row * window.down, window.across, columns, row, 0, false}, tile);
  }
}

// A gather or a scatter. Rows that share an index move whole.
template <typename Mover>
void move_looked_up(Mover& mover, const Access& access, const Window& window, uint32_t scratch,
                    uint32_t tile) {
  const Indices indices{scratch, access.lookup_length, access.lookup_stride,
                        access.indices.strides.down() != 0};
  const bool rows_share = access.indices.strides.across() == 0;
  if (rows_share && window.buffer.is_whole_lines(indices.stride) &&
      window.has_whole_rows(window.buffer.place_of(window.origin)))
    return move_rows(mover, window, &indices, tile);
  const uint32_t run = rows_share ? window.extent.columns : 1;
  for (uint32_t row = 0; row < window.extent.rows; ++row) {
    for (uint32_t column = 0; column < window.extent.columns; column += run) {
      uint32_t index = 0;
      if (!indices.find(row, column, index)) continue;
      const uint32_t element =
          window.origin + row * window.down + column * window.across + index * indices.stride;
      move_line(mover, window.buffer, {element, window.across, run, row, column, false}, tile);
    }
  }
}

}  // namespace tenstile
