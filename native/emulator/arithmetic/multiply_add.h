// The vector unit's multiply-add, bit for bit. It is not IEEE's: the product keeps only three bits beyond
// an f32's, denormals count as zero, and the two chips differ in zeros, NaNs and a rare last bit.
#pragma once

#include "emulator/arithmetic/simd.h"
#include "emulator/chip.h"

namespace tenstile::emulator {

constexpr int kGuardWidth = 3;
constexpr int kLeadingBit = kFractionWidth + kGuardWidth;

// A number on its way through the adder: magnitude * 2^(exponent - kBias - kLeadingBit).
struct Term {
  Ints negative;  // A mask.
  Ints exponent;
  Ints magnitude;
};

inline Term term_of(Ints bits) {
  return {sign_mask(bits), exponent_of(bits), significand_of(bits) << kGuardWidth};
}

inline Term multiply(Ints left, Ints right) {
  constexpr int kDropped = kFractionWidth - kGuardWidth;
  const Ints first = significand_of(left);
  const Ints second = significand_of(right);
  // The product has 48 bits. Floats come close to its upper ones, and its lower 32 correct them.
  const Ints estimate =
      __builtin_convertvector(to_floats(first) * to_floats(second) * (1.0F / (1 << kDropped)), Ints);
  const Ints rest = Ints(Uints(first) * Uints(second) - (Uints(estimate) << kDropped));
  const Ints sticky = ((rest & ((1 << kDropped) - 1)) != 0) & 1;
  return {sign_mask(left ^ right), exponent_of(left) + exponent_of(right) - kBias,
          (estimate + (rest >> kDropped)) | sticky};
}

// Bits that are shifted out stick to the last one, unless nothing at all is left.
inline Ints align(const Term& term, Ints exponent) {
  const Ints places = smaller(exponent - term.exponent, splat(31));
  const Ints kept = term.magnitude >> places;
  const Ints sticky = (shift_left(kept, places) != term.magnitude) & smaller(kept, splat(1));
  return negate_where(term.negative, kept | sticky);
}

inline Term add(const Term& first, const Term& second) {
  const Ints exponent = larger(first.exponent, second.exponent);
  const Ints sum = align(first, exponent) + align(second, exponent);
  return {sign_mask(sum), exponent, absolute(sum)};
}

// The bits of the nearest f32 to a term's magnitude; 0 if that is denormal.
template <Chip kChip>
Ints round_magnitude(const Term& term) {
  Ints excess = highest_bit(term.magnitude | 1) - kLeadingBit;
  const Ints exponent = term.exponent + excess;
  Ints sticky_bits = splat(1);
  if constexpr (kChip == Chip::Blackhole) {
    excess -= exponent <= 0;
    sticky_bits |= excess;
  }
  const Ints lowered =
      (term.magnitude >> larger(excess, Ints{})) | (((term.magnitude & sticky_bits) != 0) & 1);
  const Ints normal = excess > 0 ? lowered : shift_left(term.magnitude, larger(-excess, Ints{}));
  const Ints truncated = as_exponent(larger(exponent, Ints{})) | (normal >> kGuardWidth & kFractionBits);
  const Ints rounded = subtract_wrapping(truncated, (normal & 7) + (truncated & 1) > 4);
  Ints vanishes = (term.magnitude == 0) | (exponent_of(rounded) == 0);
  if constexpr (kChip == Chip::Wormhole) vanishes |= exponent < 0;
  const Ints overflows = (exponent >= kTopExponent) & (term.magnitude != 0);
  return overflows ? kInfinity : rounded & ~vanishes;
}

template <Chip kChip>
Ints multiply_add_anything(Ints left, Ints right, Ints addend) {
  Term product = multiply(left, right);
  const Term other = term_of(addend);
  const Ints special_factor = (exponent_of(left) == kTopExponent) | (exponent_of(right) == kTopExponent);
  const Ints infinite_product = special_factor | (product.exponent >= kTopExponent);
  const Ints infinite_addend = (addend & kMagnitudeBits) == kInfinity;
  const Ints opposed = infinite_addend & (product.negative ^ other.negative);
  const Ints invalid_product = is_nan(left) | is_nan(right) | (special_factor & (product.magnitude == 0));
  const Ints no_product = (product.magnitude == 0) | (product.exponent < 0);

  product.exponent = smaller(product.exponent, splat(kTopExponent)) & ~no_product;
  product.magnitude &= ~no_product;
  const Term sum = add(product, other);
  const Ints magnitude = round_magnitude<kChip>(sum);

  Ints negative;
  Ints invalid;
  Ints nan;
  if constexpr (kChip == Chip::Wormhole) {
    negative = sum.negative & (magnitude != 0);
    // The datapath runs on as if all were finite, and its bits leak into the NaN.
    const Ints product_at_fault = invalid_product | (opposed & infinite_product);
    invalid = product_at_fault | is_nan(addend);
    nan = ((product_at_fault ? product.negative : other.negative) & kSignBit) | kInfinity | 1 | magnitude;
  } else {
    negative = sum.magnitude == 0 ? product.negative & other.negative : sum.negative;
    invalid = invalid_product | (opposed & special_factor) | is_nan(addend);
    nan = splat(kInfinity | kHiddenBit >> 1);
  }
  const Ints finite = (negative & kSignBit) | magnitude;
  const Ints infinite = infinite_addend ? addend : (product.negative & kSignBit) | kInfinity;
  return invalid ? nan : ((infinite_addend | infinite_product) ? infinite : finite);
}

// The same, and much quicker while nothing comes near the ends of the range: then the host can do the
// rounding.
template <Chip kChip>
Ints multiply_add(Ints left, Ints right, Ints addend) {
  Term product = multiply(left, right);
  product.exponent &= product.magnitude != 0;
  const Term other = term_of(addend);
  Term sum = add(product, other);
  const Ints is_zero = sum.magnitude == 0;
  const Ints too_large =
      larger(larger(exponent_of(left), exponent_of(right)), sum.exponent) > kTopExponent - 4;
  const Ints too_small = (product.exponent < 0) | ((sum.exponent <= kLeadingBit) & ~is_zero);
  if (any(too_large | too_small)) return multiply_add_anything<kChip>(left, right, addend);

  if constexpr (kChip == Chip::Wormhole) {
    // After a carry of two places, only the lower of the two bits that are shifted out sticks.
    sum.magnitude &= ~(sum.magnitude >> (kLeadingBit + 1) & 2);
  } else {
    sum.negative |= is_zero & product.negative & other.negative;
  }
  const Ints magnitude = Ints(to_floats(sum.magnitude)) + as_exponent(sum.exponent - (kBias + kLeadingBit));
  return (sum.negative & kSignBit) | (magnitude & ~is_zero);
}

}  // namespace tenstile::emulator
