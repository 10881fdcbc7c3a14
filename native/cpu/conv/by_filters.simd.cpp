// A vector of sums is one window's, for neighbouring filters. The pixels are read where they lie, no lane is
// idle however short the rows are, and taps on the padding are left out. But the weights have to be in
// panels, and the sums are transposed.
#include "cpu/conv/piece.h"
#include "cpu/conv/regions.h"
#include "cpu/matmul/piece.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

constexpr float kZero = 0;

int64_t scratch_floats(const Scheme& scheme, int64_t filters, int64_t vectors) {
  const int64_t width = round_up(filters, kPanelWidth), windows = vectors * kLanes;
  const int64_t regions = least(windows, most_spans(scheme.down) * most_spans(scheme.across));
  const int64_t term_floats =
      regions * scheme.block_depth * static_cast<int64_t>(sizeof(Term) / sizeof(float));
  return (scheme.block_depth + windows) * width + 2 * kLanes * windows + padded(term_floats);
}

// Which of each window's taps are added up.
enum class Taps { kOnImage, kOnPadding };

// Windows of one region that make a row of tiles, and the terms of a block that they need.
struct Band {
  int64_t first, height;
  int64_t terms_per_channel;
  const Term* terms;
};

class ByFilters {
 public:
  explicit ByFilters(const ConvPiece& piece)
      : piece_(piece),
        problem_(piece.problem),
        scheme_(piece.scheme),
        filters_(piece.weights.rows),
        block_channels_(scheme_.block_depth / problem_.taps()),
        room_(piece.scratch),
        panels_(room_.take(scheme_.block_depth, round_up(filters_, kPanelWidth)).data),
        sums_(room_.take(piece.vectors * kLanes, filters_)),
        turned_(room_.take(kLanes, piece.vectors * kLanes)),
        delivery_(piece, room_.take(kLanes, piece.vectors * kLanes).data) {}

  void run() {
    add_up(Taps::kOnImage);
    // The padding adds nothing while the weights are finite, as they are if a whole window's sums are.
    if (has_padding_ && !(whole_sums_ && are_finite(whole_sums_))) add_up(Taps::kOnPadding);

    const Matrix sums = sums_.matrix(delivery_.windows(), filters_).transposed();
    for (int64_t filter = 0; filter < filters_; filter += kLanes) {
      const Matrix some = sums.some_rows(filter, kLanes);
      copy_to_rows(some, turned_);
      delivery_.deliver(filter, some.rows, turned_);
    }
  }

 private:
  void add_up(Taps taps) {
    list_regions(taps);
    const int64_t depth = piece_.weights.columns, block_depth = scheme_.block_depth;
    TileRow tiles{};
    tiles.vectors = vectors_;
    tiles.scalar_step = image_.channel_pitch;
    tiles.width = divide_up(filters_, kLanes);
    for (int64_t channel = 0; channel < problem_.channels; channel += block_channels_) {
      const int64_t first = channel * problem_.taps();
      const Matrix weights = piece_.weights.some_columns(first, block_depth).transposed();
      const int64_t channels = least(block_channels_, problem_.channels - channel);
      const float* panels = problem_.is_packed ? panel_at(piece_.weights.transposed(), first, 0) : panels_;
      const int64_t panel_pitch = (problem_.is_packed ? depth : weights.rows) * kPanelWidth;
      if (!problem_.is_packed) pack_panels(weights, panels_);
      for (int64_t v = 0; v < tiles.width; ++v) vectors_[v] = vector_of_panels(panels, panel_pitch, v);
      tiles.weights = {weights_from(first + weights.rows), turns_};
      if (first + weights.rows == depth) tiles.results = {delivery_.destination(0, filters_), turns_};
      tiles.scalars_offset = channel * image_.channel_pitch;
      const Into into = first == 0 && taps == Taps::kOnImage ? Into::kOverwrite : Into::kAccumulate;
      for (const Band* band = bands_; band != bands_ + band_count_; ++band) {
        tiles.height = band->height;
        tiles.scalars = pixels_ + band->first;
        tiles.sums = window_sums_ + band->first;
        tiles.terms = problem_.taps() > 1 ? band->terms : nullptr;
        tiles.depth = channels * band->terms_per_channel;
        multiply_tiles(tiles, into);
      }
    }
  }

  // A block of the weights. After the last comes the first of the next filters.
  Matrix weights_from(int64_t first) const {
    const bool is_past = first == piece_.weights.columns;
    Matrix weights = piece_.weights;
    if (is_past) weights.data = weights.at(filters_, 0);
    const Matrix block = weights.some_columns(is_past ? 0 : first, scheme_.block_depth);
    if (!problem_.is_packed) return block;
    return {weights.at(0, is_past ? 0 : first * kPanelWidth),
            DType::kF32,
            filters_ / kPanelWidth,
            block.columns * kPanelWidth,
            weights.columns * kPanelWidth,
            1};
  }

  void list_regions(Taps taps) {
    // Every pixel of the padding is the same zero.
    image_ = taps == Taps::kOnImage ? piece_.image : Image{&kZero, 0, 0, 0};
    window_count_ = band_count_ = turns_ = 0;
    Term* terms = reinterpret_cast<Term*>(room_.rest);
    for (int64_t row = rows_.first; row < rows_.end;) {
      const Span down = span_from(scheme_.down, row);
      for (int64_t column = 0; column < scheme_.across.windows;) {
        const Span across = span_from(scheme_.across, column);
        column = across.windows.end;
        const int64_t first = window_count_;
        list_windows(down, across);
        if (window_count_ == first) continue;
        const bool is_whole = down.taps.size() * across.taps.size() == problem_.taps();
        if (is_whole) whole_sums_ = window_sums_[first];
        has_padding_ |= !is_whole;
        list_bands(first, terms, list_terms(down.taps, across.taps, taps, terms));
        terms += scheme_.block_depth;
      }
      row = down.windows.end;
    }
  }

  void list_windows(const Span& down, const Span& across) {
    const bool sees_image = down.taps.size() > 0 && across.taps.size() > 0;
    for (int64_t row = down.windows.first; row < least(down.windows.end, rows_.end); ++row) {
      const int64_t start = row * scheme_.across.windows - delivery_.first_window();
      const int64_t end = least(across.windows.end, delivery_.windows() - start);
      for (int64_t column = most(across.windows.first, -start); column < end; ++column) {
        const int64_t pixel = sees_image
                                  ? image_.offset_of(pixel_of(scheme_.down, row, down.taps.first),
                                                     pixel_of(scheme_.across, column, across.taps.first))
                                  : 0;
        pixels_[window_count_] = image_.data + pixel;
        window_sums_[window_count_++] = sums_[start + column];
      }
    }
  }

  // Returns how many there are to a channel.
  int64_t list_terms(Range down, Range across, Taps taps, Term* terms) const {
    int64_t count = 0;
    for (int64_t i = 0, tap = 0; i < scheme_.down.taps; ++i) {
      for (int64_t j = 0; j < scheme_.across.taps; ++j, ++tap) {
        if ((down.has(i) && across.has(j)) != (taps == Taps::kOnImage)) continue;
        terms[count++] = {image_.offset_of((i - down.first) * scheme_.down.dilation,
                                           (j - across.first) * scheme_.across.dilation),
                          tap * kPanelWidth};
      }
    }
    const int64_t end = block_channels_ * count;
    const Term step{image_.channel_pitch, problem_.taps() * kPanelWidth};
    for (int64_t k = count; k < end; ++k) {
      terms[k] = {terms[k - count].scalar + step.scalar, terms[k - count].vector + step.vector};
    }
    return count;
  }

  // They are of much the same height, as a tile of a row or two would wait for its own sums.
  void list_bands(int64_t first, const Term* terms, int64_t terms_per_channel) {
    const int64_t depth = block_channels_ * terms_per_channel;
    for (int64_t bands = divide_up(window_count_ - first, kTileRows); bands > 0; --bands) {
      const int64_t height = divide_up(window_count_ - first, bands);
      bands_[band_count_++] = {first, height, terms_per_channel, terms};
      turns_ += turns_in(height, divide_up(filters_, kLanes), depth);
      first += height;
    }
  }

  bool are_finite(const float* sums) const {
    Mask are_nan{};
    for (int64_t filter = 0; filter < filters_; filter += kLanes)
      are_nan |= is_nan(load(sums + filter) * 0.0f);
    return !any(are_nan);
  }

  const ConvPiece& piece_;
  const ConvProblem& problem_;
  const Scheme& scheme_;
  const int64_t filters_, block_channels_;
  Room room_;
  float* const panels_;
  // A row for each window, and a row for each of a few filters.
  const Rows sums_, turned_;
  const Delivery delivery_;
  // The rows of windows that the piece has some of.
  const Range rows_{delivery_.first_window() / scheme_.across.windows,
                    divide_up(delivery_.first_window() + delivery_.windows(), scheme_.across.windows)};

  Image image_;
  // For each window, in the order of the regions: the first pixel that it sees, and its sums.
  const float* pixels_[kMostLaneWindows];
  float* window_sums_[kMostLaneWindows];
  Band bands_[kMostLaneWindows];
  int64_t window_count_, band_count_;
  // The fetchers have so many in a block.
  int64_t turns_;
  const float* vectors_[kMostLaneFilters / kLanes];
  bool has_padding_ = false;
  // Those of a window that sees no padding, if there is one.
  const float* whole_sums_ = nullptr;
};

void convolve_by_filters(const ConvPiece& piece) { ByFilters(piece).run(); }

}  // namespace

constinit const ConvMethod kByFilters{convolve_by_filters, scratch_floats};

}  // namespace tenstile::cpu::TENSTILE_ISA
