// What a convolution in f32 is given. Every bound has been checked.
#pragma once

#include "cpu/problem.h"

namespace tenstile::cpu {

// Filters with more taps cannot be packed.
inline constexpr int64_t kMostPackedTaps = 256;

// How windows move down an image, or across it.
struct WindowAxis {
  // The image's length, and the elements from one of its pixels to the next.
  int64_t length, pitch;
  int64_t taps, stride, dilation;
  // The zeros before the image. As many follow it as the windows need.
  int64_t padding;
  int64_t windows;
};

// See Conv in lib/ir/ops/conv.ts. Each image's results are a matrix, with a row for each filter and a column
// for each window.
struct ConvProblem {
  // Both have any dtype of the f32 compute type. The weights are contiguous.
  const std::byte *images, *weights;
  DType image_dtype, weight_dtype;
  // The weights are described as they were before they were packed. See Packing.
  bool is_packed;
  int64_t image_count, image_pitch, channel_pitch;
  int64_t groups;
  // In one group.
  int64_t channels, filters;
  WindowAxis down, across;

  // What is done to the sums before the epilogue has them: a value for each filter is added, if there are
  // any, and then relu is applied.
  const float* bias;
  bool has_relu;
  // Whether a result may be off by a share of its neighbours' size, and not only of its own terms'.
  bool is_rough;

  TENSTILE_INLINE int64_t taps() const { return down.taps * across.taps; }
  // The terms of one sum.
  TENSTILE_INLINE int64_t depth() const { return channels * taps(); }
  TENSTILE_INLINE int64_t windows() const { return down.windows * across.windows; }
};

}  // namespace tenstile::cpu
