// Products of f64, complex numbers and integers: blocked and vectorised, but not tuned.
#include "cpu/convert.h"
#include "cpu/matmul/piece.h"
#include "cpu/matmul/shuffle.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

constexpr int64_t kRows = 64;
constexpr int64_t kDepth = 32;
// A piece is as wide as the sums that are kept in registers.
constexpr int kVectors = 8;

// A complex product is a real one of twice the depth and width: (x + iy) b = x b + y (i b).
// `Parts` is 2 for those, else 1. Integers are unsigned, so that they wrap.
template <typename T, int Parts>
struct Workspace {
  static constexpr int kWidth = sizeof(Floats) / sizeof(T);
  static constexpr int kColumns = kVectors * kWidth / Parts;
  using Lanes = Vector<T, kWidth>;

  T sums[kRows][kColumns * Parts];
  T block[kDepth * Parts][kColumns * Parts];

  void load_block(const Matrix& b) {
    for (int64_t k = 0; k < b.rows; ++k) {
      T* row = block[k * Parts];
      if (b.columns < kColumns) __builtin_memset(row, 0, sizeof block[0]);
      read_elements(b.dtype, b.at(k, 0), b.column_stride, b.columns, row);
      if constexpr (Parts == 2) {
        for (int part = 0; part < kColumns * 2; part += 2) {
          block[k * 2 + 1][part] = -row[part + 1];
          block[k * 2 + 1][part + 1] = row[part];
        }
      }
    }
  }

  void add_product(const Matrix& a, int64_t row) {
    T factors[kDepth * Parts];
    read_elements(a.dtype, a.at(row, 0), a.column_stride, a.columns, factors);
    Lanes totals[kVectors];
    TENSTILE_UNROLLED for (int i = 0; i < kVectors; ++i) totals[i] = load<Lanes>(sums[row] + i * kWidth);
    for (int64_t k = 0; k < a.columns * Parts; ++k) {
      TENSTILE_UNROLLED for (int i = 0; i < kVectors; ++i) {
        totals[i] += factors[k] * load<Lanes>(block[k] + i * kWidth);
      }
    }
    TENSTILE_UNROLLED for (int i = 0; i < kVectors; ++i) store(sums[row] + i * kWidth, totals[i]);
  }

  static void multiply(const Piece& piece) {
    auto& workspace = *reinterpret_cast<Workspace*>(piece.scratch);
    __builtin_memset(workspace.sums, 0, piece.a.rows * sizeof workspace.sums[0]);
    for (int64_t k = 0; k < piece.b.rows; k += kDepth) {
      workspace.load_block(piece.b.some_rows(k, kDepth));
      const Matrix a = piece.a.some_columns(k, kDepth);
      for (int64_t row = 0; row < a.rows; ++row) workspace.add_product(a, row);
    }
    piece.deliver(0, piece.a.rows, workspace.sums, kColumns);
  }

  static Method method() { return {multiply, kRows, kColumns, 1, kColumns, sizeof(Workspace)}; }
};

}  // namespace

Method method_for_other_types(DType compute_type) {
  switch (compute_type) {
    case DType::kF64:
      return Workspace<double, 1>::method();
    case DType::kC64:
      return Workspace<float, 2>::method();
    case DType::kC128:
      return Workspace<double, 2>::method();
    case DType::kI64:
    case DType::kU64:
      return Workspace<uint64_t, 1>::method();
    default:
      return Workspace<uint32_t, 1>::method();
  }
}

}  // namespace tenstile::cpu::TENSTILE_ISA
