// Cuts each group of each image into pieces, and shares those among the threads.
#include "cpu/conv/piece.h"
#include "cpu/conv/winograd.h"
#include "cpu/matmul/kernels.h"
#include "cpu/matmul/tasks.h"
#include "cpu/products.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// A piece with fewer filters or windows spends too much of its time on packing the other.
constexpr int64_t kLeastSharedFilters = 32;
constexpr int64_t kLeastSharedVectors = 128 / kLanes;
// Laying out a float, or delivering one, takes about as long as this many multiply-adds.
constexpr double kMovingCost = 16;

class Convolution {
 public:
  Convolution(const ConvProblem& problem, const Epilogue& epilogue)
      : problem_(problem),
        epilogue_(epilogue),
        scheme_(scheme_for(problem)),
        planes_(scheme_.planes),
        method_(scheme_.lanes == Lanes::kFilters ? kByFilters : kByWindows),
        terms_(term_count() * sizeof(Term)) {
    const int64_t pitch = scheme_.reads_images ? problem.channel_pitch : planes_.channel_pitch();
    const int64_t taps = problem.taps();
    Term* terms = terms_.data<Term>();
    for (int64_t k = 0; k < term_count(); ++k) {
      terms[k] = {k, k < taps ? planes_.offset_of(k) : terms[k - taps].vector + pitch};
    }
  }

  // Each thread takes whole groups, and keeps their planes in its own cache.
  void run_groups_apart(const Threads& threads) const {
    const Grid grid = grid_for(1);
    const int64_t bytes = planes_bytes() + scratch_bytes(grid);
    share_out(threads, group_count(), group_work(), bytes, [&](int64_t group, std::byte* room, int thread) {
      auto* planes = reinterpret_cast<float*>(room);
      for (int64_t channel = 0; channel < planes_count(); ++channel) fill(group, channel, planes);
      for (int64_t i = 0; i < grid.pieces(); ++i) {
        run_piece(group, planes, grid, i, room + planes_bytes(), thread);
      }
    });
  }

  // All the threads work on one group at a time.
  void run_groups_in_turn(const Threads& threads) const {
    const Grid grid = grid_for(threads.count());
    const host::Block room(planes_bytes());
    auto* planes = room.data<float>();
    for (int64_t group = 0; group < group_count(); ++group) {
      share_out(
          threads, planes_count(), kMovingCost * planes_.channel_pitch(), 0,
          [&](int64_t channel, std::byte* /*scratch*/, int /*thread*/) { fill(group, channel, planes); });
      share_out(threads, grid.pieces(), group_work() / grid.pieces(), scratch_bytes(grid),
                [&](int64_t i, std::byte* scratch, int thread) {
                  run_piece(group, planes, grid, i, scratch, thread);
                });
    }
  }

  // Of all the images.
  int64_t group_count() const { return problem_.image_count * problem_.groups; }

  double group_work() const {
    return (static_cast<double>(problem_.depth()) + kMovingCost) * problem_.filters * scheme_.vectors() *
           kLanes;
  }

 private:
  int64_t term_count() const { return scheme_.lanes == Lanes::kFilters ? 0 : problem_.depth(); }
  int64_t planes_count() const { return scheme_.reads_images ? 0 : problem_.channels; }
  int64_t planes_bytes() const { return planes_count() * planes_.channel_pitch() * sizeof(float); }

  int64_t scratch_bytes(const Grid& grid) const {
    return method_.scratch_floats(scheme_, grid.rows.largest(), grid.columns.largest()) * sizeof(float);
  }

  // Rows are filters, and columns are vectors of windows. What the lanes run along is cut first, as threads
  // that shared it would each have to pack it.
  Grid grid_for(int threads) const {
    const bool is_by_filters = scheme_.lanes == Lanes::kFilters;
    const int64_t filters = problem_.filters, vectors = scheme_.vectors();
    Grid grid{{filters, is_by_filters ? kPanelWidth : kTileRows, divide_up(filters, scheme_.most_filters)},
              {vectors, kPanelVectors, divide_up(vectors, scheme_.most_vectors)}};
    if (threads == 1) return grid;
    const auto cut = [&](Cut& axis, int64_t least_size, int64_t pieces) {
      const int64_t others = grid.pieces() / axis.parts;
      axis.refine(divide_up(round_up(most(grid.pieces(), pieces), threads), others), least_size);
    };
    const int64_t plenty = threads * kPiecesPerThread;
    is_by_filters ? cut(grid.rows, kLeastSharedFilters, plenty)
                  : cut(grid.columns, kLeastSharedVectors, plenty);
    if (grid.pieces() >= plenty || grid.pieces() % threads == 0) return grid;
    is_by_filters ? cut(grid.columns, kLeastSharedVectors, threads)
                  : cut(grid.rows, kLeastSharedFilters, threads);
    return grid;
  }

  const std::byte* channel_of(int64_t group, int64_t channel) const {
    const int64_t image = group / problem_.groups, first = group % problem_.groups * problem_.channels;
    const int64_t offset = image * problem_.image_pitch + (first + channel) * problem_.channel_pitch;
    return problem_.images + offset * bytes_of(problem_.image_dtype);
  }

  Image image_of(int64_t group, const float* planes) const {
    if (!scheme_.reads_images) return {planes, planes_.channel_pitch(), planes_.row_pitch(), 1};
    return {reinterpret_cast<const float*>(channel_of(group, 0)), problem_.channel_pitch, problem_.down.pitch,
            problem_.across.pitch};
  }

  void fill(int64_t group, int64_t channel, float* planes) const {
    planes_.fill(channel_of(group, channel), planes + channel * planes_.channel_pitch());
  }

  void run_piece(int64_t group, const float* planes, const Grid& grid, int64_t piece, std::byte* scratch,
                 int thread) const {
    const int64_t down = piece % grid.rows.parts, across = piece / grid.rows.parts;
    const int64_t depth = problem_.depth(), filters = problem_.groups * problem_.filters;
    const int64_t filter = group % problem_.groups * problem_.filters + grid.rows.start(down);
    const Matrix weights{problem_.weights, problem_.weight_dtype, filters, depth, depth, 1};
    method_.convolve({
        .problem = problem_,
        .scheme = scheme_,
        .epilogue = epilogue_,
        .thread = thread,
        .scratch = reinterpret_cast<float*>(scratch),
        .image = image_of(group, planes),
        .terms = terms_.data<Term>(),
        .weights = weights.some_rows(filter, grid.rows.size(down)),
        .image_number = group / problem_.groups,
        .first_filter = filter,
        .first_vector = grid.columns.start(across),
        .vectors = grid.columns.size(across),
    });
  }

  const ConvProblem& problem_;
  const Epilogue& epilogue_;
  const Scheme scheme_;
  const Planes& planes_;
  const ConvMethod& method_;
  const host::Block terms_;
};

}  // namespace

void convolve(const ConvProblem& problem, const Epilogue& epilogue, const Threads& threads) {
  if (suits_winograd(problem)) return convolve_by_winograd(problem, epilogue, threads);
  const Convolution convolution(problem, epilogue);
  const int64_t groups = convolution.group_count();
  const bool are_plenty = groups % threads.count() == 0 || groups >= threads.count() * kPiecesPerThread;
  if (are_plenty || convolution.group_work() < kLeastTaskWork) return convolution.run_groups_apart(threads);
  convolution.run_groups_in_turn(threads);
}

}  // namespace tenstile::cpu::TENSTILE_ISA
