// Inner loops for c = a b in f32, on one thread. In each, the order in which an element of `c` is
// summed depends on the depth alone, so a product can be cut into blocks anywhere without changing a bit.
#pragma once

#include "cpu/matmul/matrix.h"
#include "cpu/matmul/shuffle.h"

namespace tenstile::cpu::TENSTILE_ISA {

// The sums of a tile fill three quarters of the registers.
inline constexpr int kTileRows = 6;
inline constexpr int kPanelVectors = kRegisters / 8;
inline constexpr int kPanelWidth = kPanelVectors * kLanes;

// Rows in tiles of much the same height, as one of a row or two would spend its time waiting for its own
// sums.
struct EvenTiles {
  int64_t count, shorter, taller_count;

  TENSTILE_INLINE explicit EvenTiles(int64_t rows)
      : count(divide_up(rows, kTileRows)), shorter(rows / count), taller_count(rows % count) {}
  TENSTILE_INLINE int64_t height(int64_t tile) const { return shorter + (tile < taller_count ? 1 : 0); }
};

// Row `k` of the panel from `column`, in weights that have been packed.
TENSTILE_INLINE const float* panel_at(const Matrix& b, int64_t k, int64_t column) {
  return reinterpret_cast<const float*>(b.at(k * kPanelWidth, column));
}

// Calls `visit.operator()<count>()`, for a count from 1 to Most.
template <int Most, typename Visit>
TENSTILE_INLINE void with_constant(int64_t count, const Visit& visit) {
  if (count == Most) return visit.template operator()<Most>();
  if constexpr (Most > 1) with_constant<Most - 1>(count, visit);
}

// Hides where an address or an index came from, so that GCC keeps it in a register and derives no others.
template <typename T>
TENSTILE_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

// Left to itself, GCC reorders the steps of an unrolled loop and runs out of registers.
template <int Count>
TENSTILE_INLINE void add_products(Floats (&sums)[Count], Floats factor, const Floats (&terms)[Count]) {
  TENSTILE_UNROLLED for (int i = 0; i < Count; ++i) {
#if defined(TENSTILE_AVX2) || defined(__AVX512F__)
    asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sums[i]) : "v"(factor), "v"(terms[i]));
#else
    sums[i] = multiply_add(factor, terms[i], sums[i]);
#endif
  }
}

// Memory is quickest when read as a few long streams. Zen 5 reads two far quicker than four.
inline constexpr int kMostStreams = 4;
TENSTILE_INLINE int stream_count() {
#if defined(__x86_64__)
  if (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx512f")) return 2;
#endif
  return kMostStreams;
}

// Of such streams. Zen's own prefetcher keeps up with them, and asking as well slows it by up to a
// quarter.
TENSTILE_INLINE bool gains_by_asking() {
#if defined(__x86_64__)
  return !__builtin_cpu_is("amd");
#else
  return true;
#endif
}

enum class Into { kOverwrite, kAccumulate };

// Panels follow each other, so the one from `column` starts at `column * b.rows`.
void pack_panels(const Matrix& b, float* panels);

// The quickest, once `b` has been copied to a panel: up to kPanelWidth columns, in rows of that stride.
// `a` is f32, with any strides.
void multiply_panel(const Matrix& a, const float* panel, int64_t columns, Rows c, Into into);
// For a whole panel, and an `a` with adjacent columns in whole vectors. Meanwhile it asks for as many bytes
// from `next`, evenly, so that they come in time.
void multiply_panel_before(const void* next, const Matrix& a, const float* panel, Rows c, Into into);

// This reads `b` once, where it lies, so it suits few rows. `a` is f32 with adjacent columns.
// For a `b` with vector rows, and up to this many rows of `a`.
inline constexpr int64_t kMostStreamedRows = 16;
// As many elements of `c` as stay in L1.
inline constexpr int64_t kStreamedSums = 4096;
void multiply_by_rows(const Matrix& a, const Matrix& b, Rows c, Into into);

}  // namespace tenstile::cpu::TENSTILE_ISA
