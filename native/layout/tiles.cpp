#include "layout/tiles.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "cpu/instruction_set.h"
#include "host/error.h"

namespace tenstile::layout {
namespace {

using cpu::divide_up;
using cpu::round_up;

constexpr int64_t kTileSide = 2 * kFaceSide;
constexpr int64_t kFaceSize = kFaceSide * kFaceSide;
constexpr int64_t kTilesPerTask = 64;
constexpr int64_t kWidestElement = 16;

class Converter {
 public:
  Converter(const Tiling& tiling, Direction direction, std::byte* row_major, std::byte* tiles)
      : tiling_(tiling),
        to_tiles_(direction == Direction::kToTiles),
        movers_(cpu::active_instruction_set().face_movers(tiling.dtype, tiling.stored)),
        row_major_(row_major),
        tiles_(tiles) {}

  int64_t tile_count() const { return tiling_.batches * tiles_down_ * tiles_across_; }

  // Upper faces first, then lower ones: the processor's prefetcher follows 16 rows better than 32.
  void move_tiles(int64_t first, int64_t end) const {
    while (first < end) {
      const int64_t band = first / tiles_across_;
      const int64_t stop = std::min(end, (band + 1) * tiles_across_);
      move_half_band(band, 0, first, stop);
      move_half_band(band, 1, first, stop);
      first = stop;
    }
  }

 private:
  void move_half_band(int64_t band, int64_t half, int64_t first, int64_t end) const {
    const int64_t batch = band / tiles_down_;
    const int64_t row = band % tiles_down_ * kTileSide + half * kFaceSide;
    int64_t column = (first - band * tiles_across_) * kTileSide;
    for (int64_t tile = first; tile < end; ++tile) {
      for (int64_t side = 0; side < 2; ++side, column += kFaceSide) {
        move_face(batch, row, column, tiles_ + (tile * 4 + half * 2 + side) * kFaceSize * stored_bytes_);
      }
    }
  }

  void move_face(int64_t batch, int64_t row, int64_t column, std::byte* face) const {
    const int64_t rows = std::min(kFaceSide, tiling_.rows - row);
    const int64_t columns = std::min(kFaceSide, tiling_.columns - column);
    if (rows <= 0 || columns <= 0) {
      if (to_tiles_) std::memset(face, 0, kFaceSize * stored_bytes_);
      return;
    }
    std::byte* corner = row_major_ + (batch * tiling_.rows + row) * pitch_ + column * bytes_;
    if (rows * columns == kFaceSize) return move_whole_face(corner, pitch_, face);
    move_edge_face(corner, rows, columns * bytes_, face);
  }

  void move_whole_face(std::byte* corner, int64_t pitch, std::byte* face) const {
    if (to_tiles_) return movers_.widen(corner, pitch, face, kFaceSide * stored_bytes_);
    movers_.narrow(face, kFaceSide * stored_bytes_, corner, pitch);
  }

  void move_edge_face(std::byte* corner, int64_t rows, int64_t row_bytes, std::byte* face) const {
    std::byte padded[kFaceSize * kWidestElement];
    const int64_t padded_pitch = kFaceSide * bytes_;
    if (to_tiles_) {
      std::memset(padded, 0, kFaceSize * bytes_);
      for (int64_t row = 0; row < rows; ++row)
        std::memcpy(padded + row * padded_pitch, corner + row * pitch_, row_bytes);
    }
    move_whole_face(padded, padded_pitch, face);
    if (!to_tiles_) {
      for (int64_t row = 0; row < rows; ++row)
        std::memcpy(corner + row * pitch_, padded + row * padded_pitch, row_bytes);
    }
  }

  const Tiling tiling_;
  const bool to_tiles_;
  const FaceMovers movers_;
  std::byte* const row_major_;
  std::byte* const tiles_;
  const int64_t bytes_ = bytes_of(tiling_.dtype);
  const int64_t stored_bytes_ = bytes_of(tiling_.stored);
  const int64_t pitch_ = tiling_.columns * bytes_;
  const int64_t tiles_down_ = divide_up(tiling_.rows, kTileSide);
  const int64_t tiles_across_ = divide_up(tiling_.columns, kTileSide);
};

// A product of doubles cannot overflow, and is exact wherever it could be a buffer's size.
bool is_size(int64_t bytes, int64_t batches, int64_t rows, int64_t columns, host::DType dtype) {
  double product = 1;
  for (const int64_t factor : {batches, rows, columns, bytes_of(dtype)})
    product *= static_cast<double>(factor);
  return product == static_cast<double>(bytes);
}

}  // namespace

void Tiling::check(int64_t row_major_bytes, int64_t tiled_bytes) const {
  if (cpu::active_instruction_set().face_movers(dtype, stored).widen == nullptr) {
    throw host::Error("INVALID_DTYPE", "The tiles' dtype cannot hold every value of the tensor's");
  }
  if (!is_size(row_major_bytes, batches, rows, columns, dtype) ||
      !is_size(tiled_bytes, batches, round_up(rows, kTileSide), round_up(columns, kTileSide), stored)) {
    using std::to_string;
    throw host::Error("INVALID_SHAPE", to_string(row_major_bytes) + " bytes of rows and " +
                                           to_string(tiled_bytes) + " of tiles do not match the shape [" +
                                           to_string(batches) + "," + to_string(rows) + "," +
                                           to_string(columns) + "]");
  }
}

void change_layout(const Tiling& tiling, Direction direction, std::byte* row_major, std::byte* tiles,
                   const host::Threads& threads) {
  if (tiling.batches == 0 || tiling.rows == 0 || tiling.columns == 0) return;
  const Converter converter(tiling, direction, row_major, tiles);
  const int64_t count = converter.tile_count();
  threads.for_each(divide_up(count, kTilesPerTask), [&](int64_t task, int /*thread*/) {
    converter.move_tiles(task * kTilesPerTask, std::min(count, (task + 1) * kTilesPerTask));
  });
}

}  // namespace tenstile::layout
