#include "cpu/conv/piece.h"

namespace tenstile::cpu::TENSTILE_ISA {

Delivery::Delivery(const ConvPiece& piece, float* room)
    : piece_(piece), room_(room), first_window_(piece.scheme.first_window_of(piece.first_vector)) {
  const int64_t run = piece.scheme.run_length;
  for (int64_t v = 0, along = first_window_ % run; v < piece.vectors; ++v) {
    places_[v] = windows_;
    windows_ += least(kLanes, run - along);
    along = along + kLanes < run ? along + kLanes : 0;
  }
}

// The idle lanes at the end of a run are overwritten by the next.
template <bool HasRelu>
void Delivery::finish_row(const float* sums, float bias, float* to) const {
  const int64_t vectors = piece_.vectors, windows = windows_;
  for (int64_t v = 0; v < vectors; ++v) {
    Floats x = load(sums + v * kLanes) + bias;
    if constexpr (HasRelu) x = select(x <= 0.0f, Floats{}, x);
    const int64_t place = places_[v];
    if (place + kLanes <= windows) [[likely]] {
      store(to + place, x);
    } else {
      store_first(to + place, x, windows - place);
    }
  }
}

Rows Delivery::rows_in(const Matrices& output) const {
  float* image = reinterpret_cast<float*>(output.data) + piece_.image_number * output.batch_strides[0];
  return Rows{image, output.row_stride}.from(piece_.first_filter, first_window_);
}

Matrix Delivery::destination(int64_t filter, int64_t count) const {
  const Matrices* output = piece_.epilogue.plain_output;
  if (!output) return {};
  return rows_in(*output).from(filter, 0).matrix(count, windows_);
}

void Delivery::deliver(int64_t filter, int64_t count, Rows sums) const {
  const ConvProblem& problem = piece_.problem;
  const bool is_direct = piece_.epilogue.direct != nullptr;
  const int64_t first = piece_.first_filter + filter;
  const Rows results = is_direct ? rows_in(*piece_.epilogue.direct).from(filter, 0) : Rows{room_, windows_};
  for (int64_t row = 0; row < count; ++row) {
    // Adding 0 leaves no -0, which a sum could be or not as the padding was left out or not.
    const float bias = problem.bias ? problem.bias[first + row] + 0.0f : 0.0f;
    problem.has_relu ? finish_row<true>(sums[row], bias, results[row])
                     : finish_row<false>(sums[row], bias, results[row]);
  }
  if (is_direct) return;
  piece_.epilogue.finish({piece_.image_number, first, first_window_, count, windows_, room_, windows_},
                         piece_.thread);
}

}  // namespace tenstile::cpu::TENSTILE_ISA
