// The operators of vFloat, vInt and vUInt, as the instructions that the SDK's compiler makes of them.
#include <bit>

#include "emulator/api/lanes.h"
#include "emulator/arithmetic/multiply_add.h"
#include "emulator/device.h"

using namespace tenstile::emulator;

namespace sfpi {
namespace {

bool is_wormhole() { return running_kernel->core.device.chip.chip == Chip::Wormhole; }

vBool same_bits(const Register& left, const Register& right) {
  return {instruction([](Ints a, Ints b) { return a == b; }, left, right)};
}

vBool is_negative(const Register& value) {
  return {instruction([](Ints bits) { return bits < 0; }, value)};
}

// Negative places shift to the right.
Ints shift_logically(Ints value, Ints places) {
  return places < 0 ? shift_right(value, absolute(places) & 31) : shift_left(value, places & 31);
}

Ints shift_arithmetically(Ints value, Ints places) {
  return places < 0 ? value >> (absolute(places) & 31) : shift_left(value, places & 31);
}

}  // namespace

Lanes sfpmad(const Lanes& left, const Lanes& right, const Lanes& addend, unsigned modifier) {
  if (modifier != 0) fault({"SFPMAD with modifier ", modifier, " is not modelled"});
  const auto on_wormhole = [](auto... operands) { return multiply_add<Chip::Wormhole>(operands...); };
  const auto on_blackhole = [](auto... operands) { return multiply_add<Chip::Blackhole>(operands...); };
  return is_wormhole() ? instruction(on_wormhole, left, right, addend)
                       : instruction(on_blackhole, left, right, addend);
}

vBool vBool::operator&&(const vBool& other) const {
  return {lanewise([](Ints left, Ints right) { return left & right; }, mask, other.mask)};
}

vBool vBool::operator||(const vBool& other) const {
  return {instruction([](Ints left, Ints right) { return left | right; }, mask, other.mask)};
}

vBool vBool::operator!() const {
  return {lanewise([](Ints holds) { return ~holds; }, mask)};
}

vFloat::vFloat(float value) : Register(load_immediate(std::bit_cast<int32_t>(value))) {}
vFloat::vFloat(FloatConstant constant) : Register(constant_register(constant.index)) {}
vFloat::vFloat(DstRow row) : Register(load_row(row.index, kOwnWidth)) {}

vFloat operator-(const vFloat& value) {
  return instruction([](Ints bits) { return bits ^ kSignBit; }, value);
}

vFloat operator+(const vFloat& left, const vFloat& right) {
  return sfpmad(broadcast(kOne), left.get(), right.get(), 0);
}
vFloat operator-(const vFloat& left, const vFloat& right) {
  return sfpmad(right.get(), broadcast(kOne | kSignBit), left.get(), 0);
}
vFloat operator*(const vFloat& left, const vFloat& right) {
  return sfpmad(left.get(), right.get(), broadcast(0), 0);
}
vFloat& vFloat::operator+=(const vFloat& other) { return *this = *this + other; }
vFloat& vFloat::operator-=(const vFloat& other) { return *this = *this - other; }
vFloat& vFloat::operator*=(const vFloat& other) { return *this = *this * other; }

// Wormhole subtracts and looks at the sign, and Blackhole orders the bits. Neither knows NaN or minus zero.
vBool operator<(const vFloat& left, const vFloat& right) {
  if (is_wormhole()) return is_negative(left - right);
  return {instruction([](Ints a, Ints b) { return total_order(a) < total_order(b); }, left, right)};
}

// From zero the compiler subtracts nothing.
vBool operator<(const vFloat& left, float right) {
  return std::bit_cast<uint32_t>(right) == 0 ? is_negative(left) : left < vFloat(right);
}

vBool operator>=(const vFloat& left, float right) { return !(left < right); }
vBool operator==(const vFloat& left, const vFloat& right) { return same_bits(left, right); }
vBool operator!=(const vFloat& left, const vFloat& right) { return !(left == right); }
vBool operator>=(const vFloat& left, const vFloat& right) { return !(left < right); }
vBool operator>(const vFloat& left, const vFloat& right) { return right < left; }
vBool operator<=(const vFloat& left, const vFloat& right) { return !(right < left); }

template <bool kSigned>
Integer<kSigned>::Integer(int32_t value) : Register(load_immediate(value)) {}

template <bool kSigned>
Integer<kSigned>::Integer(uint32_t value) : Register(load_immediate(static_cast<int32_t>(value))) {}

template <bool kSigned>
Integer<kSigned>::Integer(IntegerConstant constant) : Register(constant_register(constant.index)) {}

template <bool kSigned>
Integer<kSigned>::Integer(DstRow row) : Register(load_row(row.index, kSigned ? kSignMagnitude : kRawBits)) {}

template <bool kSigned>
Integer<kSigned>::Integer(const vMag& magnitude) : Register(magnitude.get()) {}

template <bool kSigned>
auto Integer<kSigned>::operator-() const -> Integer {
  return Integer(broadcast(0)) - *this;
}

template <bool kSigned>
auto Integer<kSigned>::operator~() const -> Integer {
  return instruction([](Ints bits) { return ~bits; }, *this);
}

template <bool kSigned>
auto Integer<kSigned>::operator+(const Integer& other) const -> Integer {
  return instruction([](Ints left, Ints right) { return add_wrapping(left, right); }, *this, other);
}

template <bool kSigned>
auto Integer<kSigned>::operator-(const Integer& other) const -> Integer {
  return instruction([](Ints left, Ints right) { return subtract_wrapping(left, right); }, *this, other);
}

template <bool kSigned>
auto Integer<kSigned>::operator&(const Integer& other) const -> Integer {
  return instruction([](Ints left, Ints right) { return left & right; }, *this, other);
}

template <bool kSigned>
auto Integer<kSigned>::operator|(const Integer& other) const -> Integer {
  return instruction([](Ints left, Ints right) { return left | right; }, *this, other);
}

template <bool kSigned>
auto Integer<kSigned>::operator^(const Integer& other) const -> Integer {
  return instruction([](Ints left, Ints right) { return left ^ right; }, *this, other);
}

template <bool kSigned>
auto Integer<kSigned>::operator<<(const vUInt& places) const -> Integer {
  if (!kSigned || is_wormhole()) return shft(vUInt(*this), vInt(places)).get();
  return instruction([](Ints value, Ints by) { return shift_arithmetically(value, by); }, *this, places);
}

template <bool kSigned>
auto Integer<kSigned>::operator>>(const vUInt& places) const -> Integer {
  if (kSigned && is_wormhole()) fault({"Wormhole has no >> on a vInt: it cannot shift arithmetically"});
  return *this << vUInt(lanewise([](Ints by) { return -by; }, places));
}

template <bool kSigned>
vBool Integer<kSigned>::operator==(const Integer& other) const {
  return same_bits(*this, other);
}

template <bool kSigned>
vBool Integer<kSigned>::operator!=(const Integer& other) const {
  return !(*this == other);
}

// It subtracts and looks at the sign, so integers that are 2^31 or more apart compare wrongly.
template <bool kSigned>
vBool Integer<kSigned>::operator<(const Integer& other) const {
  return is_negative(*this - other);
}

template <bool kSigned>
vBool Integer<kSigned>::operator>=(const Integer& other) const {
  return !(*this < other);
}

template <bool kSigned>
vBool Integer<kSigned>::operator>(const Integer& other) const {
  return other < *this;
}

template <bool kSigned>
vBool Integer<kSigned>::operator<=(const Integer& other) const {
  return !(*this > other);
}

template class Integer<true>;
template class Integer<false>;

vUInt shft(const vUInt& value, const vInt& places) {
  return instruction([](Ints bits, Ints by) { return shift_logically(bits, by); }, value, places);
}

}  // namespace sfpi
