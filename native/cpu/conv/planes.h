// A channel of an image, laid out so that one tap of neighbouring windows reads neighbouring floats. The
// padding is written out, and a strided axis is dealt into phases.
#pragma once

#include "cpu/conv/problem.h"
#include "cpu/simd.h"

namespace tenstile::cpu::TENSTILE_ISA {

// Element `i` of phase `p` is pixel `p * dilation + i * stride` of the padded axis. Tap `t` of the first
// window is element `t / count * shift` of phase `t % count`.
struct Phases {
  int64_t count, length, shift;
};

class Planes {
 public:
  Planes(DType dtype, const WindowAxis& down, const WindowAxis& across);

  // The floats from one channel to the next, and from one row of windows to the next.
  TENSTILE_INLINE int64_t channel_pitch() const { return channel_pitch_; }
  TENSTILE_INLINE int64_t row_pitch() const { return across_.length; }

  // Where a tap of the first window lies in its channel.
  int64_t offset_of(int64_t tap) const;
  // Lays out one channel. A whole vector can then be read from any of its elements.
  void fill(const std::byte* channel, float* plane) const;

 private:
  DType dtype_;
  WindowAxis down_axis_, across_axis_;
  Phases down_, across_;
  int64_t channel_pitch_;
};

}  // namespace tenstile::cpu::TENSTILE_ISA
