// SFPI's functions: the fields of a float, conversions, and moves between lanes.
#include <utility>

#include "emulator/api/lanes.h"

using namespace tenstile::emulator;

namespace sfpi {
namespace {

Ints with_bits(Ints value, int32_t field, Ints from) { return (value & ~field) | (from & field); }

Ints leading_zeros(Ints bits) { return bits < 0 ? 0 : (bits == 0 ? 32 : 31 - highest_bit(bits)); }

// Orders floats and sign-magnitude integers alike, from -NaN to NaN.
Ints total_order(Ints bits) { return bits ^ (sign_mask(bits) & kMagnitudeBits); }

void refuse_stochastic(const char* call, int stochastic) {
  if (stochastic) fault({call, " with stochastic rounding, its default, is not modelled: pass 0"});
}

// Rounds halves away from zero and saturates. The result is in sign-magnitude form.
vUInt round_to_integer(const char* call, const vFloat& value, int stochastic, int32_t largest,
                       int32_t sign_bit) {
  refuse_stochastic(call, stochastic);
  const auto round = [=](Ints bits) {
    const Ints places = smaller(larger(kBias + kFractionWidth - 1 - exponent_of(bits), Ints{}), splat(31));
    const Ints magnitude = smaller(((significand_of(bits) >> places) + 1) >> 1, splat(largest));
    return magnitude | (bits & sign_bit & (magnitude != 0));
  };
  return instruction(round, value);
}

}  // namespace

vInt exexp(const vFloat& value) {
  return instruction([](Ints bits) { return exponent_of(bits) - kBias; }, value);
}

vInt exexp_nodebias(const vFloat& value) {
  return instruction([](Ints bits) { return exponent_of(bits); }, value);
}

vInt exman8(const vFloat& value) {
  return instruction([](Ints bits) { return (bits & kFractionBits) | kHiddenBit; }, value);
}

vInt exman9(const vFloat& value) {
  return instruction([](Ints bits) { return bits & kFractionBits; }, value);
}

vFloat setexp(const vFloat& value, const vInt& exponent) {
  return instruction([](Ints bits, Ints to) { return with_bits(bits, kExponentBits, as_exponent(to)); },
                     value, exponent);
}

vFloat setman(const vFloat& value, const vInt& mantissa) {
  return instruction([](Ints bits, Ints to) { return with_bits(bits, kFractionBits, to); }, value, mantissa);
}

// The exponent wraps around, but infinities and NaN stay.
vFloat addexp(const vFloat& value, int32_t exponent) {
  const auto add = [](Ints bits, Ints step) {
    const Ints moved = with_bits(bits, kExponentBits, add_wrapping(bits, as_exponent(step)));
    return exponent_of(bits) == kTopExponent ? bits : moved;
  };
  return instruction(add, value, broadcast(exponent));
}

vFloat setsgn(const vFloat& value, const Register& sign) {
  return instruction([](Ints bits, Ints to) { return with_bits(bits, kSignBit, to); }, value, sign);
}

vFloat setsgn(const vFloat& value, int32_t negative) {
  return setsgn(value, vInt(broadcast(negative & 1 ? kSignBit : 0)));
}

vFloat abs(const vFloat& value) {
  return instruction([](Ints bits) { return is_nan(bits) ? bits : bits & kMagnitudeBits; }, value);
}

vInt abs(const vInt& value) {
  return instruction([](Ints bits) { return absolute(bits); }, value);
}

vInt lz(const Register& value) {
  return instruction([](Ints bits) { return leading_zeros(bits); }, value);
}

vInt lz_nosgn(const Register& value) {
  return instruction([](Ints bits) { return leading_zeros(bits & kMagnitudeBits); }, value);
}

// From sign-magnitude form.
vFloat int32_to_float(const vInt& value, int stochastic) {
  refuse_stochastic(__func__, stochastic);
  return instruction([](Ints bits) { return (bits & kSignBit) | Ints(to_floats(bits & kMagnitudeBits)); },
                     value);
}

vUInt float_to_fp16b(const vFloat& value, int stochastic) {
  refuse_stochastic(__func__, stochastic);
  return instruction(
      [](Ints bits) { return (nan_to_infinity(flush_to_plus_zero(bits)) + 0x8000) & kBf16Bits; }, value);
}

vUInt float_to_uint8(const vFloat& value, int stochastic) {
  return round_to_integer(__func__, value, stochastic, UINT8_MAX, 0);
}

vUInt float_to_int8(const vFloat& value, int stochastic) {
  return round_to_integer(__func__, value, stochastic, INT8_MAX, kSignBit);
}

vUInt float_to_uint16(const vFloat& value, int stochastic) {
  return round_to_integer(__func__, value, stochastic, UINT16_MAX, 0);
}

vUInt float_to_int16(const vFloat& value, int stochastic) {
  return round_to_integer(__func__, value, stochastic, INT16_MAX, kSignBit);
}

void vec_swap(Register& first, Register& second) {
  count_instructions(1);
  const Lanes old_first = first.get();
  assign_enabled(first.get(), second.get());
  assign_enabled(second.get(), old_first);
}

void vec_min_max(Register& smaller, Register& larger) {
  const Lanes least =
      instruction([](Ints left, Ints right) { return total_order(left) < total_order(right) ? left : right; },
                  smaller, larger);
  const auto the_other = [](Ints left, Ints right, Ints chosen) { return left ^ right ^ chosen; };
  assign_enabled(larger.get(), lanewise(the_other, smaller, larger, least));
  assign_enabled(smaller.get(), least);
}

// Row r of register n changes places with row n of register r.
void subvec_transp(Register& first, Register& second, Register& third, Register& fourth) {
  count_instructions(1);
  const std::array registers{&first.get(), &second.get(), &third.get(), &fourth.get()};
  const std::array old{first.get(), second.get(), third.get(), fourth.get()};
  for (size_t target = 0; target < old.size(); target++) {
    Lanes rows;
    for (size_t row = 0; row < old.size(); row++) {
      std::memcpy(&rows.bits[row * kLanesInRow], &old[row].bits[target * kLanesInRow],
                  sizeof rows / old.size());
    }
    assign_enabled(*registers[target], rows);
  }
}

// Each row of eight turns by one lane.
Lanes subvec_shflror1(const Register& value) {
  static_assert(kWidth == kLanesInRow);
  return instruction(
      [](Ints row) { return Ints{row[7], row[0], row[1], row[2], row[3], row[4], row[5], row[6]}; }, value);
}

}  // namespace sfpi
