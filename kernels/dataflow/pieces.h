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
  // In a packed buffer, how far it lies past the exponent that its elements share. Otherwise 0.
  uint32_t past_exponent;

  bool is_packed() const { return past_exponent != 0; }
  uint32_t bytes() const { return is_packed() ? count : count * element_bytes; }

  // The NoC moves any number of bytes, but only between addresses that agree in their low bits.
  bool moves_directly(uint32_t alignment) const {
    return (step == 1 || count == 1) && (static_cast<uint32_t>(in_dram) - in_tile) % alignment == 0;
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

  // A packed piece leaves the second half of its slot free.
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

// Evenly spaced elements of a buffer, and the part of a tile's row or column that they are.
struct Line {
  uint32_t element;
  uint32_t stride;
  uint32_t length;
  uint32_t row;
  uint32_t column;
  bool runs_down;
};

template <typename Mover>
[[gnu::noinline]] void move_line(Mover& mover, const Buffer& buffer, Line line, uint32_t tile) {
  uint32_t& along = line.runs_down ? line.row : line.column;
  while (line.length > 0) {
    const Place place = buffer.place_of(line.element);
    const uint32_t in_dram = clipped(place.column, kFaceSide - place.column % kFaceSide, buffer.columns);
    const uint32_t in_face = lesser(line.length, kFaceSide - along % kFaceSide);
    const uint32_t count = line.stride == 1 ? lesser(in_dram, in_face) : 1;
    mover.move({buffer.noc_address(place), tile + buffer.element_bytes * index_in_tile(line.row, line.column),
                buffer.element_bytes, count, line.runs_down ? kFaceSide : 1, buffer.past_exponent(place)});
    line.element += count * line.stride;
    line.length -= count;
    along += count;
  }
}

// Goes by columns where those are what is contiguous, as in a transpose.
template <typename Mover>
void move_pieces(Mover& mover, const Window& window, uint32_t tile) {
  const auto [rows, columns] = window.extent;
  if (window.down == 1 && rows > 1 && (window.across != 1 || columns == 1)) {
    for (uint32_t column = 0; column < columns; ++column) {
      move_line(mover, window.buffer, {window.origin + column * window.across, 1, rows, 0, column, true},
                tile);
    }
    return;
  }
  for (uint32_t row = 0; row < rows; ++row) {
    move_line(mover, window.buffer,
              {window.origin + row * window.down, window.across, columns, row, 0, false}, tile);
  }
}

// Tells the host, through the buffer that is every data-movement kernel's first argument.
inline void report_bad_index(uint32_t scratch, uint32_t index, uint32_t length) {
  const uint32_t report = scratch + kFaultReport * kWideTileBytes;
  in_l1(report)[0] = 1;
  in_l1(report)[1] = index;
  in_l1(report)[2] = length;
  const Buffer faults{common_argument(0), sizeof(uint32_t), false, 1, kTileSide};
  noc_async_write(report, faults.noc_address({}), 3 * sizeof(uint32_t));
  noc_async_write_barrier();
}

// A gather or a scatter, whose distinct indices are in the scratch buffer. Rows that share an index move
// whole.
template <typename Mover>
void move_looked_up(Mover& mover, const Access& access, const Window& window, uint32_t scratch,
                    uint32_t tile) {
  const volatile uint32_t* indices = in_l1(scratch + kIndexTile * kWideTileBytes);
  const bool rows_differ = access.indices.strides.down() != 0;
  const uint32_t run = access.indices.strides.across() == 0 ? window.extent.columns : 1;
  for (uint32_t row = 0; row < window.extent.rows; ++row) {
    for (uint32_t column = 0; column < window.extent.columns; column += run) {
      const uint32_t given = indices[index_in_tile(rows_differ ? row : 0, column)];
      const uint32_t index = static_cast<int32_t>(given) < 0 ? given + access.lookup_length : given;
      if (index >= access.lookup_length) {
        report_bad_index(scratch, given, access.lookup_length);
        continue;
      }
      const uint32_t element =
          window.origin + row * window.down + column * window.across + index * access.lookup_stride;
      move_line(mover, window.buffer, {element, window.across, run, row, column, false}, tile);
    }
  }
}

}  // namespace tenstile
