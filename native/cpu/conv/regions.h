// On a small image much of the work is on padding: nearly a fifth, for 3 x 3 taps on 7 x 7 pixels. So the
// windows are divided into regions, within each of which the same taps see the image.
#pragma once

#include "cpu/conv/problem.h"

namespace tenstile::cpu::TENSTILE_ISA {

struct Range {
  int64_t first, end;

  TENSTILE_INLINE int64_t size() const { return end - first; }
  TENSTILE_INLINE bool has(int64_t i) const { return i >= first && i < end; }
};

// A region along one axis.
struct Span {
  Range windows;
  // Those that see the image.
  Range taps;
};

// Where a tap of a window lies, counted from the image's first pixel.
TENSTILE_INLINE int64_t pixel_of(const WindowAxis& axis, int64_t window, int64_t tap) {
  return window * axis.stride + tap * axis.dilation - axis.padding;
}

// It ends where a tap enters the image or leaves it. Past the last window, it is empty.
TENSTILE_INLINE Span span_from(const WindowAxis& axis, int64_t window) {
  int64_t end = axis.windows;
  const auto taps_before = [&](int64_t pixel) {
    const int64_t taps =
        least(axis.taps, divide_up(most(0, pixel - pixel_of(axis, window, 0)), axis.dilation));
    if (taps > 0) end = least(end, divide_up(pixel - pixel_of(axis, 0, taps - 1), axis.stride));
    return taps;
  };
  const Range taps{taps_before(0), taps_before(axis.length)};
  return {{window, end}, taps};
}

// Each tap enters once and leaves once.
TENSTILE_INLINE int64_t most_spans(const WindowAxis& axis) { return least(axis.windows, 2 * axis.taps + 1); }

}  // namespace tenstile::cpu::TENSTILE_ISA
