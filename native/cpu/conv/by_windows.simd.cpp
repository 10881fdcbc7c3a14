// A vector of sums is one filter's, on neighbouring windows. The weights are read where they lie, and the
// sums come out in the order of the result.
#include "cpu/conv/piece.h"
#include "cpu/matmul/piece.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// With fewer filters, a tile has too few sums to hide the latency of a multiply-add.
constexpr int64_t kFewestTileRows = 3;
// This many filters are delivered at a time.
constexpr int64_t kStripFilters = 2 * kTileRows;

int64_t scratch_floats(const Scheme& scheme, int64_t filters, int64_t vectors) {
  const int64_t width = round_up(vectors * kLanes, kPanelWidth), depth = padded(scheme.block_depth);
  const int64_t panels = scheme.lanes == Lanes::kPackedWindows ? depth * width : 0;
  return panels + filters * width + kStripFilters * (width + depth);
}

class ByWindows {
 public:
  explicit ByWindows(const ConvPiece& piece)
      : piece_(piece),
        scheme_(piece.scheme),
        is_packed_(scheme_.lanes == Lanes::kPackedWindows),
        room_(piece.scratch),
        panels_(
            room_.take(is_packed_ ? scheme_.block_depth : 0, round_up(piece.vectors * kLanes, kPanelWidth))
                .data),
        sums_(room_.take(piece.weights.rows, piece.vectors * kLanes)),
        strip_(room_.take(kStripFilters, scheme_.block_depth).data),
        delivery_(piece, room_.take(kStripFilters, piece.vectors * kLanes).data) {
    if (!is_packed_) locate_vectors();
  }

  void run() {
    const int64_t depth = piece_.weights.columns;
    for (int64_t first = 0; first < depth; first += scheme_.block_depth) {
      const Matrix block = piece_.weights.some_columns(first, scheme_.block_depth);
      if (is_packed_) pack(first, block.columns);
      for (int64_t filter = 0; filter < block.rows; filter += kStripFilters) {
        const Matrix strip =
            copied_unless(block.has_f32_rows(), block.some_rows(filter, kStripFilters), strip_);
        // With only one block, each strip reuses the same sums.
        const Rows sums = sums_.from(block.columns == depth ? 0 : filter, 0);
        const bool is_last = first + block.columns == depth;
        multiply_strip(strip, first, sums, weights_after(first, filter),
                       is_last ? delivery_.destination(filter, strip.rows) : Matrix{});
        if (is_last) delivery_.deliver(filter, strip.rows, sums);
      }
    }
  }

 private:
  void locate_vectors() {
    const float* line =
        piece_.image.data + piece_.first_vector / scheme_.run_vectors() * scheme_.planes.row_pitch();
    for (int64_t v = 0, along = piece_.first_vector % scheme_.run_vectors(); v < piece_.vectors; ++v) {
      vectors_[v] = line + along * kLanes;
      if (++along < scheme_.run_vectors()) continue;
      along = 0;
      line += scheme_.planes.row_pitch();
    }
  }

  // The terms are channels, and the windows are one line.
  void pack(int64_t first, int64_t depth) {
    const Image& image = piece_.image;
    const float* corner = image.data + first * image.channel_pitch + delivery_.first_window();
    pack_panels({reinterpret_cast<const std::byte*>(corner), DType::kF32, depth, delivery_.windows(),
                 image.channel_pitch, 1},
                panels_);
    for (int64_t v = 0; v < piece_.vectors; ++v) {
      vectors_[v] = vector_of_panels(panels_, depth * kPanelWidth, v);
    }
  }

  // The strip that is multiplied next.
  Matrix weights_after(int64_t first, int64_t filter) const {
    const bool is_last = filter + kStripFilters >= piece_.weights.rows;
    if (is_last && first + scheme_.block_depth >= piece_.weights.columns) return {};
    return piece_.weights.some_columns(is_last ? first + scheme_.block_depth : first, scheme_.block_depth)
        .some_rows(is_last ? 0 : filter + kStripFilters, kStripFilters);
  }

  void multiply_strip(const Matrix& strip, int64_t first, Rows sums, const Matrix& next,
                      const Matrix& results) const {
    const int64_t height =
        strip.rows < kFewestTileRows ? 1 : divide_up(strip.rows, divide_up(strip.rows, kTileRows));
    TileRow tiles;
    const int64_t turns = divide_up(strip.rows, height) * turns_in(height, piece_.vectors, strip.columns);
    tiles.weights = {next, turns};
    tiles.results = {results, turns};
    tiles.terms = is_packed_ ? nullptr : piece_.terms + first;
    tiles.scalar_step = 1;
    tiles.scalars_offset = is_packed_ ? 0 : -first;
    tiles.depth = strip.columns;
    tiles.vectors = vectors_;
    tiles.width = piece_.vectors;
    for (int64_t row = 0; row < strip.rows; row += height) {
      multiply_rows(strip.some_rows(row, height), sums.from(row, 0),
                    first == 0 ? Into::kOverwrite : Into::kAccumulate, tiles);
    }
  }

  void multiply_rows(const Matrix& weights, Rows sums, Into into, TileRow& tiles) const {
    const float* scalars[kTileRows];
    float* rows[kTileRows];
    for (int64_t row = 0; row < weights.rows; ++row) {
      scalars[row] = reinterpret_cast<const float*>(weights.at(row, 0));
      rows[row] = sums[row];
    }
    tiles.height = weights.rows;
    tiles.scalars = scalars;
    tiles.sums = rows;
    multiply_tiles(tiles, into);
  }

  const ConvPiece& piece_;
  const Scheme& scheme_;
  const bool is_packed_;
  Room room_;
  float* const panels_;
  const Rows sums_;
  float* const strip_;
  const Delivery delivery_;
  const float* vectors_[kMostVectors];
};

void convolve_by_windows(const ConvPiece& piece) { ByWindows(piece).run(); }

}  // namespace

constinit const ConvMethod kByWindows{convolve_by_windows, scratch_floats};

}  // namespace tenstile::cpu::TENSTILE_ISA
