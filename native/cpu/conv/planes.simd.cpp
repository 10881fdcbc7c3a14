#include "cpu/conv/planes.h"

#include "cpu/convert.h"
#include "cpu/matmul/matrix.h"
#include "cpu/matmul/shuffle.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

int64_t common_divisor(int64_t a, int64_t b) { return b == 0 ? a : common_divisor(b, a % b); }

Phases phases_of(const WindowAxis& axis) {
  const int64_t divisor = common_divisor(axis.stride, axis.dilation);
  const int64_t count = least(axis.taps, axis.stride / divisor), shift = axis.dilation / divisor;
  // Taps that are so far apart share no pixels, so each has a phase of its own, without the gaps.
  if (shift >= axis.windows) return {axis.taps, axis.windows, 0};
  return {count, axis.windows + (axis.taps - 1) / count * shift, shift};
}

// The elements of a phase that are not padding.
struct Inside {
  int64_t first, count;
  // The first one's place in the image, and the step to the next.
  int64_t offset, step;
};

Inside inside_of(const WindowAxis& axis, int64_t phase, int64_t length) {
  const int64_t start = phase * axis.dilation - axis.padding;
  const auto reaching = [&](int64_t pixel) {
    const int64_t distance = most(0, pixel - start);
    return least(length, axis.stride == 1 ? distance : divide_up(distance, axis.stride));
  };
  const int64_t first = reaching(0), count = reaching(axis.length) - first;
  if (count == 0) return {};
  return {first, count, (start + first * axis.stride) * axis.pitch, count > 1 ? axis.stride * axis.pitch : 1};
}

// The even lanes of one vector, and then the odd lanes of another.
constexpr int alternate_lane(int lane) { return 2 * lane + (lane < kLanes / 2 ? 0 : 1); }

// It reads nothing past the last element that it gives.
TENSTILE_INLINE Floats load_every_other(const float* from) {
  return shuffle<alternate_lane>(load(from), load(from + kLanes - 1),
                                 std::make_integer_sequence<int, kLanes>());
}

// It may write zeros past the end, up to a whole vector.
TENSTILE_INLINE void copy_row(DType dtype, const std::byte* from, int64_t step, int64_t count, float* to) {
  const auto* floats = reinterpret_cast<const float*>(from);
  const auto copy_vectors = [&](const auto& read) {
    for (int64_t i = 0; i < count - kLanes; i += kLanes) store(to + i, read(i));
    store(to + count - kLanes, read(count - kLanes));
  };
  if (dtype == DType::kF32 && step == 1) {
    if (count < kLanes) return store(to, load_first(floats, count));
    return copy_vectors([&](int64_t i) { return load(floats + i); });
  }
  if (dtype == DType::kF32 && step == 2 && count >= kLanes) {
    return copy_vectors([&](int64_t i) { return load_every_other(floats + 2 * i); });
  }
  read_elements(dtype, from, step, count, to);
}

}  // namespace

Planes::Planes(DType dtype, const WindowAxis& down, const WindowAxis& across)
    : dtype_(dtype),
      down_axis_(down),
      across_axis_(across),
      down_(phases_of(down)),
      across_(phases_of(across)) {
  const int64_t floats = down_.count * across_.count * down_.length * across_.length;
  channel_pitch_ = staggered(floats + kLanes);
}

int64_t Planes::offset_of(int64_t tap) const {
  const int64_t i = tap / across_axis_.taps, j = tap % across_axis_.taps;
  const int64_t phase = i % down_.count * across_.count + j % across_.count;
  const int64_t row = phase * down_.length + i / down_.count * down_.shift;
  return row * across_.length + j / across_.count * across_.shift;
}

void Planes::fill(const std::byte* channel, float* plane) const {
  const int64_t bytes = bytes_of(dtype_), width = across_.length;
  __builtin_memset(plane, 0, channel_pitch_ * sizeof(float));
  for (int64_t i = 0; i < down_.count; ++i) {
    const Inside rows = inside_of(down_axis_, i, down_.length);
    for (int64_t j = 0; j < across_.count; ++j, plane += down_.length * width) {
      const Inside columns = inside_of(across_axis_, j, width);
      for (int64_t row = 0; columns.count > 0 && row < rows.count; ++row) {
        copy_row(dtype_, channel + (rows.offset + row * rows.step + columns.offset) * bytes, columns.step,
                 columns.count, plane + (rows.first + row) * width + columns.first);
      }
    }
  }
}

}  // namespace tenstile::cpu::TENSTILE_ISA
