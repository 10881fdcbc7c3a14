// SFPI, the C++ interface of the vector unit. A value is 32 lanes: four rows of eight.
#pragma once

#include <cstdint>

#define sfpi_inline inline

namespace sfpi {

struct Lanes {
  uint32_t bits[32];
};

class Register {
 public:
  const Lanes& get() const { return lanes_; }
  Lanes& get() { return lanes_; }

 protected:
  Register();
  Register(const Register&) = default;
  explicit Register(const Lanes& lanes) : lanes_(lanes) {}
  // Changes only the lanes that the enclosing `v_if`s enable.
  Register& operator=(const Register& value);

 private:
  Lanes lanes_;
};

// Each lane is all ones or all zeros.
struct Condition {
  Lanes mask;
  Condition operator&&(const Condition& other) const;
  Condition operator||(const Condition& other) const;
  Condition operator!() const;
};

class DstRow;
class FloatConstant;
class IntegerConstant;

class vFloat : public Register {
 public:
  vFloat() = default;
  vFloat(const Lanes& lanes) : Register(lanes) {}
  vFloat(float value);
  vFloat(DstRow row);
  vFloat(FloatConstant constant);

  vFloat& operator+=(const vFloat& other);
  vFloat& operator-=(const vFloat& other);
  vFloat& operator*=(const vFloat& other);
};

vFloat operator-(const vFloat& value);
vFloat operator+(const vFloat& left, const vFloat& right);
vFloat operator-(const vFloat& left, const vFloat& right);
vFloat operator*(const vFloat& left, const vFloat& right);
Condition operator==(const vFloat& left, const vFloat& right);
Condition operator!=(const vFloat& left, const vFloat& right);
Condition operator<(const vFloat& left, const vFloat& right);
Condition operator<=(const vFloat& left, const vFloat& right);
Condition operator>(const vFloat& left, const vFloat& right);
Condition operator>=(const vFloat& left, const vFloat& right);
Condition operator==(const vFloat& left, float right);
Condition operator!=(const vFloat& left, float right);
Condition operator<(const vFloat& left, float right);
Condition operator<=(const vFloat& left, float right);
Condition operator>(const vFloat& left, float right);
Condition operator>=(const vFloat& left, float right);

template <bool kSigned>
class Integer : public Register {
 public:
  Integer() = default;
  Integer(const Lanes& lanes) : Register(lanes) {}
  Integer(const Integer<!kSigned>& other) : Register(other.get()) {}
  Integer(int32_t value);
  Integer(uint32_t value);
  Integer(DstRow row);
  Integer(IntegerConstant constant);
  Integer(const Condition& condition);

  Integer operator-() const;
  Integer operator~() const;
  Integer operator+(const Integer& other) const;
  Integer operator-(const Integer& other) const;
  Integer operator&(const Integer& other) const;
  Integer operator|(const Integer& other) const;
  Integer operator^(const Integer& other) const;
  Integer operator<<(const Integer<true>& places) const;
  Integer operator>>(const Integer<true>& places) const;
  Integer& operator+=(const Integer& other) { return *this = *this + other; }
  Integer& operator-=(const Integer& other) { return *this = *this - other; }
  Integer& operator&=(const Integer& other) { return *this = *this & other; }
  Integer& operator|=(const Integer& other) { return *this = *this | other; }
  Integer& operator^=(const Integer& other) { return *this = *this ^ other; }
  Integer& operator<<=(const Integer<true>& places) { return *this = *this << places; }
  Integer& operator>>=(const Integer<true>& places) { return *this = *this >> places; }
  friend Integer operator+(int32_t left, const Integer& right) { return right + left; }
  friend Integer operator-(int32_t left, const Integer& right) { return Integer(left) - right; }
  friend Integer operator&(int32_t left, const Integer& right) { return right & left; }
  friend Integer operator|(int32_t left, const Integer& right) { return right | left; }
  friend Integer operator^(int32_t left, const Integer& right) { return right ^ left; }

  Condition operator==(const Integer& other) const;
  Condition operator!=(const Integer& other) const;
  Condition operator<(const Integer& other) const;
  Condition operator<=(const Integer& other) const;
  Condition operator>(const Integer& other) const;
  Condition operator>=(const Integer& other) const;
};

using vInt = Integer<true>;
using vUInt = Integer<false>;

class DstRow {
 public:
  int index;
  void operator=(const vFloat& value) const;
  void operator=(const vInt& value) const;
  void operator=(const vUInt& value) const { *this = vInt(value); }
  void operator=(const DstRow& row) const { *this = vFloat(row); }
  void operator=(float value) const { *this = vFloat(value); }
  void operator=(int32_t value) const { *this = vInt(value); }
  void operator=(uint32_t value) const { *this = vInt(value); }
  explicit DstRow(int index) : index(index) {}
  DstRow(const DstRow&) = default;
};

struct DstRegisters {
  DstRow operator[](int index) const { return DstRow(index); }
  void operator+=(int rows) const;
  void operator++() const { *this += 1; }
  void operator++(int) const { *this += 1; }
};

class FloatConstant {
 public:
  int index;
  void operator=(float value) const;
};

class IntegerConstant {
 public:
  int index;
  void operator=(int32_t value) const;
  vInt operator+(const vInt& other) const { return vInt(*this) + other; }
  vInt operator-(const vInt& other) const { return vInt(*this) - other; }
  vInt operator&(const vInt& other) const { return vInt(*this) & other; }
};

constexpr DstRegisters dst_reg;
constexpr FloatConstant vConst0{9}, vConst1{10}, vConstNeg1{11};
constexpr FloatConstant vConstFloatPrgm0{12}, vConstFloatPrgm1{13}, vConstFloatPrgm2{14};
constexpr IntegerConstant vConstIntPrgm0{12}, vConstIntPrgm1{13}, vConstIntPrgm2{14}, vConstTileId{15};

// One `v_if` ... `v_endif`.
class Predication {
 public:
  Predication();
  ~Predication();
  void narrow(const Condition& condition);
  // Enables the lanes that no earlier branch took.
  void take_others();

 private:
  Lanes outer_;
  Lanes untaken_;
};

vInt exexp(const vFloat& value);
vInt exexp_nodebias(const vFloat& value);
vInt exman8(const vFloat& value);
vInt exman9(const vFloat& value);
vFloat setexp(const vFloat& value, const vInt& exponent);
vFloat setman(const vFloat& value, const vInt& mantissa);
vFloat addexp(const vFloat& value, int32_t exponent);
vFloat setsgn(const vFloat& value, const Register& sign);
vFloat setsgn(const vFloat& value, int32_t negative);
vFloat abs(const vFloat& value);
vInt abs(const vInt& value);
vInt lz(const Register& value);
vInt lz_nosgn(const Register& value);
vUInt shft(const vUInt& value, const vInt& places);

// As in the SDK these round stochastically, which is not modelled, unless the last argument is 0.
vFloat int32_to_float(const vInt& value, int stochastic = 1);
vUInt float_to_fp16b(const vFloat& value, int stochastic = 1);
vUInt float_to_uint8(const vFloat& value, int stochastic = 1);
vUInt float_to_int8(const vFloat& value, int stochastic = 1);
vUInt float_to_uint16(const vFloat& value, int stochastic = 1);
vUInt float_to_int16(const vFloat& value, int stochastic = 1);

void vec_swap(Register& first, Register& second);
void vec_min_max(Register& smaller, Register& larger);
void subvec_transp(Register& first, Register& second, Register& third, Register& fourth);
Lanes subvec_shflror1(const Register& value);

template <typename Vector>
Vector reinterpret(const Register& value) {
  return Vector(value.get());
}

template <bool kSigned, typename Sign>
Integer<kSigned> setsgn(const Integer<kSigned>& value, const Sign& sign) {
  return setsgn(vFloat(value.get()), sign).get();
}

constexpr unsigned SFP_DESTREG_STRIDE = 2;
constexpr unsigned SFPMAD_MOD1_OFFSET_NONE = 0;
// The chips number this addressing mode differently; it is the only one modelled.
constexpr unsigned SFPLOAD_ADDR_MODE_NOINC = 0x100;
constexpr unsigned SFPSTORE_ADDR_MODE_NOINC = SFPLOAD_ADDR_MODE_NOINC;

Lanes sfpload(unsigned format, unsigned addressing, int address);
void sfpstore(const Lanes& value, unsigned format, unsigned addressing, int address);
Lanes sfpmad(const Lanes& left, const Lanes& right, const Lanes& addend, unsigned modifier);

}  // namespace sfpi

// NOLINTBEGIN(bugprone-reserved-identifier): the SDK's names.
#define __rvtt_vec_t Lanes
#define __builtin_rvtt_sfpload sfpi::sfpload
#define __builtin_rvtt_sfpstore sfpi::sfpstore
#define __builtin_rvtt_sfpmad sfpi::sfpmad
// NOLINTEND(bugprone-reserved-identifier)

// clang-format off
#define v_block { sfpi::Predication predication;
#define v_and(condition) predication.narrow(condition)
#define v_endblock }
#define v_if(condition) v_block v_and(condition);
#define v_else predication.take_others();
#define v_elseif(condition) v_else v_and(condition);
#define v_endif }
// clang-format on
