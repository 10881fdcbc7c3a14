// The operators of vFloat, vInt and vUInt, as the instructions that the SDK's compiler makes of them.
#include <bit>

#include "emulator/api/lanes.h"
#include "emulator/arithmetic/multiply_add.h"
#include "emulator/device.h"

using namespace tenstile::emulator;

namespace sfpi {
namespace {

bool is_wormhole() { return running_kernel->core.device.chip.chip == Chip::Wormhole; }

// Every comparison subtracts, and then looks at the sign bit and at whether any bit is set. So integers far
// apart compare wrongly, and so do equal infinities, NaN and minus zero.
Condition is_zero(const Register& value) {
  return {instruction([](Ints bits) { return bits == 0; }, value)};
}

Condition is_negative(const Register& value) {
  return {instruction([](Ints bits) { return bits < 0; }, value)};
}

Condition is_positive(const Register& value) {
  return {instruction([](Ints bits) { return bits > 0; }, value)};
}

vFloat difference(const vFloat& left, const vFloat& right) {
  return sfpmad(right.get(), constant_register(vConstNeg1.index), left.get(), 0);
}

vFloat difference(const vFloat& left, float right) {
  return std::bit_cast<uint32_t>(right) == 0 ? left : difference(left, vFloat(right));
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

Condition Condition::operator&&(const Condition& other) const {
  return {lanewise([](Ints left, Ints right) { return left & right; }, mask, other.mask)};
}

Condition Condition::operator||(const Condition& other) const {
  return {instruction([](Ints left, Ints right) { return left | right; }, mask, other.mask)};
}

Condition Condition::operator!() const {
  return {lanewise([](Ints holds) { return ~holds; }, mask)};
}

vFloat::vFloat(float value) : Register(load_immediate(std::bit_cast<int32_t>(value))) {}
vFloat::vFloat(FloatConstant constant) : Register(constant_register(constant.index)) {}
vFloat::vFloat(DstRow row)
    : Register(sfpload(kOwnWidth, SFPLOAD_ADDR_MODE_NOINC, row.index * SFP_DESTREG_STRIDE)) {}

vFloat operator-(const vFloat& value) {
  return instruction([](Ints bits) { return bits ^ kSignBit; }, value);
}

vFloat operator+(const vFloat& left, const vFloat& right) {
  return sfpmad(broadcast(kOne), left.get(), right.get(), 0);
}
vFloat operator-(const vFloat& left, const vFloat& right) { return difference(left, right); }
vFloat operator*(const vFloat& left, const vFloat& right) {
  return sfpmad(left.get(), right.get(), broadcast(0), 0);
}
vFloat& vFloat::operator+=(const vFloat& other) { return *this = *this + other; }
vFloat& vFloat::operator-=(const vFloat& other) { return *this = *this - other; }
vFloat& vFloat::operator*=(const vFloat& other) { return *this = *this * other; }

Condition operator==(const vFloat& left, const vFloat& right) { return is_zero(difference(left, right)); }
Condition operator!=(const vFloat& left, const vFloat& right) { return !(left == right); }
Condition operator<(const vFloat& left, const vFloat& right) { return is_negative(difference(left, right)); }
Condition operator>=(const vFloat& left, const vFloat& right) { return !(left < right); }
Condition operator>(const vFloat& left, const vFloat& right) { return is_positive(difference(left, right)); }
Condition operator<=(const vFloat& left, const vFloat& right) { return !(left > right); }
Condition operator==(const vFloat& left, float right) { return is_zero(difference(left, right)); }
Condition operator!=(const vFloat& left, float right) { return !(left == right); }
Condition operator<(const vFloat& left, float right) { return is_negative(difference(left, right)); }
Condition operator>=(const vFloat& left, float right) { return !(left < right); }
Condition operator>(const vFloat& left, float right) { return is_positive(difference(left, right)); }
Condition operator<=(const vFloat& left, float right) { return !(left > right); }

template <bool kSigned>
Integer<kSigned>::Integer(int32_t value) : Register(load_immediate(value)) {}

template <bool kSigned>
Integer<kSigned>::Integer(uint32_t value) : Register(load_immediate(static_cast<int32_t>(value))) {}

template <bool kSigned>
Integer<kSigned>::Integer(IntegerConstant constant) : Register(constant_register(constant.index)) {}

template <bool kSigned>
Integer<kSigned>::Integer(DstRow row)
    : Register(sfpload(kSignMagnitude, SFPLOAD_ADDR_MODE_NOINC, row.index * SFP_DESTREG_STRIDE)) {}

template <bool kSigned>
Integer<kSigned>::Integer(const Condition& condition)
    : Register(instruction([](Ints holds) { return holds & 1; }, condition.mask)) {}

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
auto Integer<kSigned>::operator<<(const vInt& places) const -> Integer {
  if (!kSigned || is_wormhole()) return shft(*this, places);
  return instruction([](Ints value, Ints by) { return shift_arithmetically(value, by); }, *this, places);
}

template <bool kSigned>
auto Integer<kSigned>::operator>>(const vInt& places) const -> Integer {
  if (kSigned && is_wormhole()) fault({"Wormhole has no >> on a vInt: it cannot shift arithmetically"});
  return *this << -places;
}

template <bool kSigned>
Condition Integer<kSigned>::operator==(const Integer& other) const {
  return is_zero(*this - other);
}

template <bool kSigned>
Condition Integer<kSigned>::operator!=(const Integer& other) const {
  return !(*this == other);
}

template <bool kSigned>
Condition Integer<kSigned>::operator<(const Integer& other) const {
  return is_negative(*this - other);
}

template <bool kSigned>
Condition Integer<kSigned>::operator>=(const Integer& other) const {
  return !(*this < other);
}

template <bool kSigned>
Condition Integer<kSigned>::operator>(const Integer& other) const {
  return is_positive(*this - other);
}

template <bool kSigned>
Condition Integer<kSigned>::operator<=(const Integer& other) const {
  return !(*this > other);
}

template class Integer<true>;
template class Integer<false>;

vUInt shft(const vUInt& value, const vInt& places) {
  return instruction([](Ints bits, Ints by) { return shift_logically(bits, by); }, value, places);
}

}  // namespace sfpi
