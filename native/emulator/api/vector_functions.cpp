// SFPI's functions: the fields of a float, conversions, and moves between lanes.
#include <utility>

#include "emulator/api/lanes.h"

using namespace tenstile::emulator;

namespace sfpi {
namespace {

Ints with_bits(Ints value, int32_t field, Ints from) { return (value & ~field) | (from & field); }

Ints leading_zeros(Ints bits) { return bits < 0 ? 0 : (bits == 0 ? 32 : 31 - highest_bit(bits)); }

void refuse_stochastic(RoundMode mode) {
  if (mode != RoundMode::Nearest)
    fault({"convert with stochastic rounding, its default, is not modelled: pass RoundMode::Nearest"});
}

}  // namespace

vInt exexp(const vFloat& value, ExponentMode mode) {
  const int32_t bias = mode == ExponentMode::Biased ? 0 : kBias;
  return instruction([=](Ints bits) { return exponent_of(bits) - bias; }, value);
}

vMag exman(const vFloat& value, MantissaMode mode) {
  const int32_t unit = mode == MantissaMode::WithUnitBit ? kHiddenBit : 0;
  return vMag(instruction([=](Ints bits) { return (bits & kFractionBits) | unit; }, value));
}

vFloat setexp(const vFloat& value, const vInt& exponent) {
  return instruction([](Ints bits, Ints to) { return with_bits(bits, kExponentBits, as_exponent(to)); },
                     value, exponent);
}

vFloat setman(const vFloat& value, const vUInt& mantissa) {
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

vFloat copysgn(const vFloat& value, const Register& sign) {
  return instruction([](Ints bits, Ints to) { return with_bits(bits, kSignBit, to); }, value, sign);
}

vFloat setsgn(const vFloat& value, int32_t negative) {
  return copysgn(value, vInt(broadcast(negative & 1 ? kSignBit : 0)));
}

vFloat abs(const vFloat& value) {
  return instruction([](Ints bits) { return is_nan(bits) ? bits : bits & kMagnitudeBits; }, value);
}

vMag abs(const vInt& value) {
  return vMag(instruction([](Ints bits) { return absolute(bits); }, value));
}

vMag lz(const Register& value) {
  return vMag(instruction([](Ints bits) { return leading_zeros(bits); }, value));
}

template <>
vFloat convert(vSMag value, RoundMode mode) {
  refuse_stochastic(mode);
  return instruction([](Ints bits) { return (bits & kSignBit) | Ints(to_floats(bits & kMagnitudeBits)); },
                     value);
}

template <>
vFloat16b convert(vFloat value, RoundMode mode) {
  refuse_stochastic(mode);
  const auto round = [](Ints bits) {
    return (nan_to_infinity(flush_to_plus_zero(bits)) + 0x8000) & kBf16Bits;
  };
  return vFloat16b(instruction(round, value));
}

void swap(Register& first, Register& second) noexcept {
  count_instructions(1);
  const Lanes old_first = first.get();
  assign_enabled(first.get(), second.get());
  assign_enabled(second.get(), old_first);
}

MinMax min_max(const vFloat& left, const vFloat& right) {
  const Lanes least =
      instruction([](Ints a, Ints b) { return total_order(a) < total_order(b) ? a : b; }, left, right);
  return {least, lanewise([](Ints a, Ints b, Ints chosen) { return a ^ b ^ chosen; }, left, right, least)};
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
