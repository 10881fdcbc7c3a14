// Sums and products of floats that leave the range of f32 only where their results do.
#pragma once

#include "compute/line.h"
#include "compute/operators.h"
#include "math/approximate.h"

#ifdef TRISC_MATH
namespace tenstile {

// More than a line has elements.
constexpr float kHeadroom = 0x1p32f;

// A sum, and in the next tile the same of shrunken values, which is used if the first overflows.
template <uint32_t DstTile>
struct WideSum {
  static sfpi_inline void add(vFloat value) {
    store(DstTile, math::add(load<vFloat>(DstTile), value));
    store(DstTile + 1, math::mad(value, 1 / kHeadroom, load<vFloat>(DstTile + 1)));
  }

  static void fold(const Line& line) {
    fold_tile<Plus<F32>, DstTile>(line);
    fold_tile<Plus<F32>, DstTile + 1>(line);
  }

  // The sum is the product of these two, or infinite.
  static sfpi_inline vFloat total() { return either(load<vFloat>(DstTile), load<vFloat>(DstTile + 1)); }
  static sfpi_inline vFloat unit() { return either(1.0f, kHeadroom); }

 private:
  static sfpi_inline vFloat either(vFloat usual, vFloat if_overflowed) {
    v_if (math::exponent_field(load<vFloat>(DstTile)) == math::kSpecialExponent) usual = if_overflowed;
    v_endif;
    return usual;
  }
};

struct Sum {
  using State = WideSum<kStateTile>;

  static void start(const Line&) { clear_tiles<kStateTile, 2>(); }

  static void add(const Line& line, const Tile& tile) {
    replace_padding(line.extent_of(tile), 0);
    for_each_vector([] { State::add(load<vFloat>(kValueTile)); });
  }

  static void finish(const Line& line) {
    State::fold(line);
    for_each_vector([] { store(kValueTile, math::mul(State::total(), State::unit())); });
  }
};

// Significands are multiplied and exponents added. Zeros, infinities and NaN count as significands.
struct Product {
  static constexpr uint32_t kSignificand = kStateTile;
  static constexpr uint32_t kExponent = kStateTile + 1;

  static void start(const Line&) {
    fill_tile<kSignificand>(kOneBits);
    fill_tile<kExponent>(0);
  }

  static void add(const Line& line, const Tile& tile) {
    replace_padding(line.extent_of(tile), kOneBits);
    take_exponent<kValueTile>();
    for_each_vector(
        [] { store(kSignificand, math::mul(load<vFloat>(kSignificand), load<vFloat>(kValueTile))); });
    take_exponent<kSignificand>();
  }

  // The product of 32 significands is in range, and that of 1,024 may not be.
  static void finish(const Line& line) {
    if (line.folds_columns()) {
      fold_columns<Times<F32>, kSignificand>();
      fold_columns<Plus<F32>, kExponent>();
      take_exponent<kSignificand>();
    }
    if (line.folds_rows()) {
      fold_rows<Times<F32>, kSignificand>();
      fold_rows<Plus<F32>, kExponent>();
      take_exponent<kSignificand>();
    }
    for_each_vector([] {
      const vFloat rounded = math::add(math::clamped(load<vFloat>(kExponent), 250.0f), math::kRounder);
      store(kValueTile, math::scale(load<vFloat>(kSignificand), math::bits(rounded)));
    });
  }

 private:
  template <uint32_t DstTile>
  [[gnu::noinline]] static void take_exponent() {
    for_each_vector([] {
      vFloat value = load<vFloat>(DstTile);
      const vInt field = math::exponent_field(value);
      const vFloat exponent = math::sub(math::nonnegative_to_float(field), float{math::kExponentBias});
      store(kExponent, math::add(load<vFloat>(kExponent), exponent));
      v_if (((field + 1) & 0xfe) != 0) value = sfpi::setexp(value, math::kExponentBias);
      v_endif;
      store(DstTile, value);
    });
  }
};

}  // namespace tenstile
#endif
