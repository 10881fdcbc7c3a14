// The part of a convolution that one thread computes in one go, and the two methods of computing it.
#pragma once

#include "cpu/conv/scheme.h"
#include "cpu/conv/tiles.h"

namespace tenstile::cpu::TENSTILE_ISA {

// A group's channels in f32. The pitches count floats.
struct Image {
  const float* data;
  int64_t channel_pitch, row_pitch, column_pitch;

  TENSTILE_INLINE int64_t offset_of(int64_t row, int64_t column) const {
    return row * row_pitch + column * column_pitch;
  }
};

// Some of one group's filters, on some of one image's windows.
struct ConvPiece {
  const ConvProblem& problem;
  const Scheme& scheme;
  const Epilogue& epilogue;
  int thread;
  float* scratch;

  Image image;
  // With lanes of windows: for each term of a sum, its number, and where the first window's pixel lies.
  const Term* terms;
  // A row for each of the piece's filters.
  Matrix weights;
  int64_t image_number;
  // It is counted through all the groups.
  int64_t first_filter;
  int64_t first_vector, vectors;
};

struct ConvMethod {
  void (*convolve)(const ConvPiece& piece);
  // What a piece of up to this size needs.
  int64_t (*scratch_floats)(const Scheme& scheme, int64_t filters, int64_t vectors);
};

extern const ConvMethod kByWindows, kByFilters;

// Applies the bias and relu to a piece's finished sums, and hands them over.
class Delivery {
 public:
  // `room` has a vector for each of the piece's, for as many filters as are delivered at once.
  Delivery(const ConvPiece& piece, float* room);

  TENSTILE_INLINE int64_t first_window() const { return first_window_; }
  TENSTILE_INLINE int64_t windows() const { return windows_; }
  // Where some of the piece's filters' results will end up. It is empty if that is not worth asking for.
  Matrix destination(int64_t filter, int64_t count) const;

  // `sums` has a row of the piece's vectors for each of `count` filters, from the piece's `filter`.
  void deliver(int64_t filter, int64_t count, Rows sums) const;

 private:
  Rows rows_in(const Matrices& output) const;
  template <bool HasRelu>
  void finish_row(const float* sums, float bias, float* to) const;

  const ConvPiece& piece_;
  float* const room_;
  const int64_t first_window_;
  int64_t windows_ = 0;
  // For each vector, its first window's place among the piece's.
  int64_t places_[kMostVectors];
};

}  // namespace tenstile::cpu::TENSTILE_ISA
