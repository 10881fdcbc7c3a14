// A tile is 4 x 4 windows. Its pixels and the weights are each transformed to 36 points, and at each point
// the channels are summed by a matmul. The weights are transformed as they are needed: kept, they would be
// four times as large, and take longer to fetch.
#include "cpu/conv/winograd.h"

#include "cpu/conv/regions.h"
#include "cpu/conv/tiles.h"
#include "cpu/conv/transforms.h"
#include "cpu/matmul/piece.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

using winograd::kPoints, winograd::kResults, winograd::kTaps;

constexpr int kAllPoints = kPoints * kPoints, kAllTaps = kTaps * kTaps;
// A block's weights and a patch's sums stay in L2.
constexpr int64_t kBlockChannels = 64, kMostTiles = 64;

// The tiles of one image that share the transforming of the weights, as ranges of windows.
struct Patch {
  int64_t image;
  Range rows, columns;

  int64_t across() const { return divide_up(columns.size(), kResults); }
  int64_t tiles() const { return divide_up(rows.size(), kResults) * across(); }
  int64_t windows() const { return rows.size() * columns.size(); }
};

Range range_of(const Cut& cut, int64_t part) { return {cut.start(part), cut.start(part + 1)}; }

// The pixels that some windows see.
Range pixels_of(const WindowAxis& axis, Range windows) {
  const int64_t first = most(0, pixel_of(axis, windows.first, 0));
  return {first, most(first, least(axis.length, pixel_of(axis, windows.end, kTaps - 1)))};
}

// Each has a row for each point. Those are an odd number of cache lines apart.
struct Points {
  Rows pixels, weights, sums;
};

struct Workspace {
  // A row of channels for each pixel, and a last one of zeros.
  Rows image;
  Points points;
  float* panel;
  // A row of filters for each window, and a row of windows for each filter.
  Rows results, turned;
};

// Lays a workspace out from `memory` and returns the bytes that it takes. With null it only measures.
int64_t lay_out(const ConvProblem& problem, const Patch& patch, float* memory, Workspace& workspace) {
  int64_t used = 0;
  const auto take = [&](int64_t rows, int64_t stride) {
    const Rows taken{memory ? memory + used : nullptr, stride};
    used += round_up(rows * stride, kStagger);
    return taken;
  };
  const int64_t pixels = (patch.rows.size() + kTaps - 1) * (patch.columns.size() + kTaps - 1);
  workspace = {
      .image = take(pixels + 1, staggered(problem.channels)),
      .points = {take(kAllPoints, staggered(patch.tiles() * round_up(problem.channels, kBlockChannels))),
                 take(kAllPoints, staggered(kBlockChannels * kPanelWidth)),
                 take(kAllPoints, staggered(patch.tiles() * kPanelWidth))},
      .panel = take(kBlockChannels * kAllTaps, kPanelWidth).data,
      .results = take(patch.windows(), kPanelWidth),
      .turned = take(kLanes, staggered(patch.windows())),
  };
  return used * static_cast<int64_t>(sizeof(float));
}

class Winograd {
 public:
  Winograd(const ConvProblem& problem, const Patch& patch, float* scratch)
      : problem_(problem),
        patch_(patch),
        tiles_(patch.tiles()),
        rows_(pixels_of(problem.down, patch.rows)),
        columns_(pixels_of(problem.across, patch.columns)) {
    lay_out(problem, patch, scratch, room_);
    turn_image();
    for (int64_t tile = 0; tile < tiles_; ++tile) transform_pixels(tile);
  }

  // For a panel of filters.
  void convolve(int64_t filter, const Epilogue& epilogue, int thread) const {
    for (int64_t channel = 0; channel < problem_.channels; channel += kBlockChannels) {
      transform_weights(filter, channel);
      multiply(filter, channel);
    }
    bool are_finite = true;
    for (int64_t tile = 0; tile < tiles_; ++tile) are_finite &= transform_sums(tile);
    if (!are_finite) mend(filter);
    for (int64_t lane = 0; lane < least(kPanelWidth, problem_.filters - filter); lane += kLanes)
      deliver(filter + lane, room_.results.from(0, lane), epilogue, thread);
  }

 private:
  void turn_image() const {
    const WindowAxis &down = problem_.down, &across = problem_.across;
    const int64_t width = columns_.size(), count = rows_.size() * width;
    __builtin_memset(room_.image[count], 0, padded(problem_.channels) * sizeof(float));
    const int64_t run = down.pitch == width * across.pitch ? count : width;
    for (int64_t first = 0; first < count; first += run) {
      const int64_t offset = patch_.image * problem_.image_pitch +
                             (rows_.first + first / width) * down.pitch + columns_.first * across.pitch;
      copy_to_rows({problem_.images + offset * bytes_of(problem_.image_dtype), problem_.image_dtype, run,
                    problem_.channels, across.pitch, problem_.channel_pitch},
                   room_.image.from(first, 0));
    }
  }

  // The channels of a pixel, which is counted from the first that the patch's first window sees.
  const float* pixel_at(int64_t down, int64_t across) const {
    const int64_t row = pixel_of(problem_.down, patch_.rows.first, down);
    const int64_t column = pixel_of(problem_.across, patch_.columns.first, across);
    if (!rows_.has(row) || !columns_.has(column)) return room_.image[rows_.size() * columns_.size()];
    return room_.image[(row - rows_.first) * columns_.size() + column - columns_.first];
  }

  int64_t top_of(int64_t tile) const { return tile / patch_.across() * kResults; }
  int64_t left_of(int64_t tile) const { return tile % patch_.across() * kResults; }

  // At each point they lie by blocks of channels, and then by tiles.
  void transform_pixels(int64_t tile) const {
    const int64_t top = top_of(tile), left = left_of(tile);
    const float* pixels[kPoints][kPoints];
    for (int i = 0; i < kPoints; ++i) {
      for (int j = 0; j < kPoints; ++j) pixels[i][j] = pixel_at(top + i, left + j);
    }
    for (int64_t channel = 0; channel < problem_.channels; channel += kLanes) {
      const int64_t place =
          (channel / kBlockChannels * tiles_ + tile) * kBlockChannels + channel % kBlockChannels;
      const Rows to = room_.points.pixels.from(0, place);
      winograd::transform<winograd::OfPixels>([&](int i, int j) { return load(pixels[i][j] + channel); },
                                              [&](int i, int j, Floats x) { store(to[i * kPoints + j], x); });
    }
  }

  int64_t channels_from(int64_t channel) const { return least(kBlockChannels, problem_.channels - channel); }

  // A block of a panel's weights, as they lie in memory.
  Matrix weights_at(int64_t filter, int64_t channel) const {
    const int64_t depth = problem_.depth(), first = channel * kAllTaps,
                  terms = channels_from(channel) * kAllTaps;
    const Matrix all{problem_.weights, problem_.weight_dtype, problem_.filters, depth, depth, 1};
    if (!problem_.is_packed) return all.some_rows(filter, kPanelWidth).some_columns(first, terms);
    return {all.at(filter, first * kPanelWidth), DType::kF32, 1, terms * kPanelWidth, 0, 1};
  }

  // The same with a row for each term.
  const float* panel_of(int64_t filter, int64_t channel) const {
    const Matrix weights = weights_at(filter, channel);
    if (problem_.is_packed) return floats_of(weights);
    if (weights.rows < kPanelWidth)
      __builtin_memset(room_.panel, 0, weights.columns * kPanelWidth * sizeof(float));
    copy_to_rows(weights.transposed(), {room_.panel, kPanelWidth});
    return room_.panel;
  }

  void transform_weights(int64_t filter, int64_t first_channel) const {
    const float* panel = panel_of(filter, first_channel);
    for (int64_t channel = 0; channel < channels_from(first_channel); ++channel) {
      for (int lane = 0; lane < kPanelWidth; lane += kLanes) {
        const float* from = panel + channel * kAllTaps * kPanelWidth + lane;
        const Rows to = room_.points.weights.from(0, channel * kPanelWidth + lane);
        winograd::transform<winograd::OfWeights>(
            [&](int i, int j) { return load(from + (i * kTaps + j) * kPanelWidth); },
            [&](int i, int j, Floats x) { store(to[i * kPoints + j], x); });
      }
    }
  }

  Matrix weights_after(int64_t filter, int64_t channel) const {
    if (channel + kBlockChannels < problem_.channels) return weights_at(filter, channel + kBlockChannels);
    return filter + kPanelWidth < problem_.filters ? weights_at(filter + kPanelWidth, 0) : Matrix{};
  }

  void multiply(int64_t filter, int64_t channel) const {
    const Points& points = room_.points;
    const EvenTiles strips(tiles_);
    Fetcher next(weights_after(filter, channel), kAllPoints * strips.count);
    for (int point = 0; point < kAllPoints; ++point) {
      const Rows pixels{points.pixels[point] + channel * tiles_, kBlockChannels};
      const Rows sums{points.sums[point], kPanelWidth};
      for (int64_t strip = 0, tile = 0; strip < strips.count; ++strip) {
        const Matrix some = pixels.from(tile, 0).matrix(strips.height(strip), channels_from(channel));
        next.take_turn();
        multiply_panel(some, points.weights[point], kPanelWidth, sums.from(tile, 0),
                       channel == 0 ? Into::kOverwrite : Into::kAccumulate);
        tile += some.rows;
      }
    }
  }

  // Returns whether the results are finite.
  bool transform_sums(int64_t tile) const {
    const int64_t top = top_of(tile), left = left_of(tile), width = patch_.columns.size();
    const int64_t rows = patch_.rows.size() - top, columns = width - left;
    Floats zeros{};
    for (int lane = 0; lane < kPanelWidth; lane += kLanes) {
      const Rows from = room_.points.sums.from(0, tile * kPanelWidth + lane);
      const Rows to = room_.results.from(top * width + left, lane);
      winograd::transform<winograd::OfSums>([&](int i, int j) { return load(from[i * kPoints + j]); },
                                            [&](int i, int j, Floats y) {
                                              if (i >= rows || j >= columns) return;
                                              store(to[i * width + j], y);
                                              zeros = multiply_add(y, Floats{}, zeros);
                                            });
    }
    return !any(is_nan(zeros));
  }

  // The transforms spread an infinity or a NaN over its tile. So each result that is not finite is replaced
  // by its plain sum.
  void mend(int64_t filter) const {
    const Rows sums{room_.points.sums.data, kPanelWidth};
    const int64_t width = patch_.columns.size();
    __builtin_memset(sums.data, 0, patch_.windows() * kPanelWidth * sizeof(float));
    for (int64_t channel = 0; channel < problem_.channels; channel += kBlockChannels) {
      const float* panel = panel_of(filter, channel);
      for (int64_t window = 0; window < patch_.windows(); ++window) {
        float seen[kBlockChannels * kAllTaps];
        for (int tap = 0; tap < kAllTaps; ++tap) {
          const float* pixel = pixel_at(window / width + tap / kTaps, window % width + tap % kTaps) + channel;
          for (int64_t i = 0; i < channels_from(channel); ++i) seen[i * kAllTaps + tap] = pixel[i];
        }
        multiply_panel(Rows{seen, 0}.matrix(1, channels_from(channel) * kAllTaps), panel, kPanelWidth,
                       sums.from(window, 0), Into::kAccumulate);
      }
    }
    for (int64_t at = 0; at < patch_.windows() * kPanelWidth; at += kLanes) {
      const Floats y = load(room_.results.data + at);
      store(room_.results.data + at, select(is_nan(y * 0.0f), load(sums.data + at), y));
    }
  }

  // For a vector of filters.
  void deliver(int64_t filter, Rows results, const Epilogue& epilogue, int thread) const {
    const int64_t filters = least(kLanes, problem_.filters - filter), windows = patch_.windows();
    const Floats bias = problem_.bias ? load_first(problem_.bias + filter, filters) : Floats{};
    for (int64_t window = 0; window < windows; ++window) {
      const Floats y = load(results[window]) + bias;
      store(results[window], problem_.has_relu ? select(y <= 0.0f, Floats{}, y) : y);
    }
    copy_to_rows(results.matrix(windows, kLanes).transposed(), room_.turned);
    const int64_t width = patch_.columns.size(), run = width == problem_.across.windows ? windows : width;
    for (int64_t done = 0; done < windows; done += run) {
      const int64_t first =
          (patch_.rows.first + done / width) * problem_.across.windows + patch_.columns.first;
      epilogue.finish(
          {patch_.image, filter, first, filters, run, room_.turned.data + done, room_.turned.stride}, thread);
    }
  }

  const ConvProblem& problem_;
  const Patch patch_;
  const int64_t tiles_;
  // Of the pixels that the patch sees.
  const Range rows_, columns_;
  Workspace room_;
};

// Patches are as wide as they can be, so that results are delivered in long runs.
Grid patches_of(const ConvProblem& problem) {
  const int64_t rows = problem.down.windows, columns = problem.across.windows;
  const Cut across{columns, kResults, divide_up(columns, kMostTiles * kResults)};
  const int64_t most_rows = kMostTiles / (across.largest() / kResults) * kResults;
  return {{rows, kResults, divide_up(rows, most_rows)}, across};
}

// In multiply-adds. Transforming a weight takes as long as using it on a few tiles, and transforming a pixel
// or a sum as using it for a few filters or channels.
double work_of(const ConvProblem& problem, const Grid& patches) {
  constexpr double kWeightCost = 3, kPixelCost = 16;
  const auto tiles = static_cast<double>(divide_up(problem.down.windows, kResults) *
                                         divide_up(problem.across.windows, kResults));
  const auto filters = static_cast<double>(round_up(problem.filters, kPanelWidth));
  return kAllPoints * ((tiles + kWeightCost * patches.pieces()) * problem.channels * filters +
                       kPixelCost * tiles * (padded(problem.channels) + filters));
}

}  // namespace

bool suits_winograd(const ConvProblem& problem) {
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.taps == kTaps && axis.stride == 1 && axis.dilation == 1;
  };
  if (!problem.is_rough || problem.groups > 1 || !is_plain(problem.down) || !is_plain(problem.across))
    return false;
  // The other methods leave out the taps that fall on the padding.
  constexpr double kMostShare = 0.8;
  return work_of(problem, patches_of(problem)) <
         kMostShare * problem.depth() * problem.filters * problem.windows();
}

void convolve_by_winograd(const ConvProblem& problem, const Epilogue& epilogue, const Threads& threads) {
  const Grid grid = patches_of(problem);
  const int64_t patches = problem.image_count * grid.pieces();
  // Threads that share a patch each transform its pixels.
  Cut filters{problem.filters, kPanelWidth, 1};
  if (patches % threads.count() != 0 && patches < threads.count() * kPiecesPerThread)
    filters.refine(threads.count(), kPanelWidth);

  Workspace measured;
  const Patch largest{0, {0, grid.rows.largest()}, {0, grid.columns.largest()}};
  const auto run = [&](int64_t item, std::byte* scratch, int thread) {
    const int64_t patch = item / filters.parts, within = patch % grid.pieces();
    const Winograd winograd(problem,
                            {patch / grid.pieces(), range_of(grid.rows, within / grid.columns.parts),
                             range_of(grid.columns, within % grid.columns.parts)},
                            reinterpret_cast<float*>(scratch));
    const Range some = range_of(filters, item % filters.parts);
    for (int64_t filter = some.first; filter < some.end; filter += kPanelWidth)
      winograd.convolve(filter, epilogue, thread);
  };
  share_out(threads, patches * filters.parts, work_of(problem, grid) / (grid.pieces() * filters.parts),
            lay_out(problem, largest, nullptr, measured), run);
}

}  // namespace tenstile::cpu::TENSTILE_ISA
