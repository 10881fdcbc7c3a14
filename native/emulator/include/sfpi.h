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
struct vBool {
  Lanes mask;
  vBool operator&&(const vBool& other) const;
  vBool operator||(const vBool& other) const;
  vBool operator!() const;
};

class DstRow;
class vMag;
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
vBool operator==(const vFloat& left, const vFloat& right);
vBool operator!=(const vFloat& left, const vFloat& right);
vBool operator<(const vFloat& left, const vFloat& right);
vBool operator<=(const vFloat& left, const vFloat& right);
vBool operator>(const vFloat& left, const vFloat& right);
vBool operator>=(const vFloat& left, const vFloat& right);
vBool operator<(const vFloat& left, float right);
vBool operator>=(const vFloat& left, float right);

template <bool kSigned>
class Integer : public Register {
 public:
  Integer() = default;
  Integer(const Lanes& lanes) : Register(lanes) {}
  explicit Integer(const Integer<!kSigned>& other) : Register(other.get()) {}
  Integer(int32_t value);
  Integer(uint32_t value);
  Integer(DstRow row);
  Integer(IntegerConstant constant);
  Integer(const vMag& magnitude);

  Integer operator-() const;
  Integer operator~() const;
  Integer operator+(const Integer& other) const;
  Integer operator-(const Integer& other) const;
  Integer operator&(const Integer& other) const;
  Integer operator|(const Integer& other) const;
  Integer operator^(const Integer& other) const;
  Integer operator<<(const Integer<false>& places) const;
  Integer operator>>(const Integer<false>& places) const;
  Integer& operator+=(const Integer& other) { return *this = *this + other; }
  Integer& operator-=(const Integer& other) { return *this = *this - other; }
  Integer& operator&=(const Integer& other) { return *this = *this & other; }
  Integer& operator|=(const Integer& other) { return *this = *this | other; }
  Integer& operator^=(const Integer& other) { return *this = *this ^ other; }
  Integer& operator<<=(const Integer<false>& places) { return *this = *this << places; }
  Integer& operator>>=(const Integer<false>& places) { return *this = *this >> places; }
  friend Integer operator+(int32_t left, const Integer& right) { return right + left; }
  friend Integer operator-(int32_t left, const Integer& right) { return Integer(left) - right; }
  friend Integer operator&(int32_t left, const Integer& right) { return right & left; }
  friend Integer operator|(int32_t left, const Integer& right) { return right | left; }
  friend Integer operator^(int32_t left, const Integer& right) { return right ^ left; }

  vBool operator==(const Integer& other) const;
  vBool operator!=(const Integer& other) const;
  vBool operator<(const Integer& other) const;
  vBool operator<=(const Integer& other) const;
  vBool operator>(const Integer& other) const;
  vBool operator>=(const Integer& other) const;
};

using vInt = Integer<true>;
using vUInt = Integer<false>;

// An integer that is known not to be negative, and so converts to either kind.
class vMag : public vUInt {
 public:
  explicit vMag(const Lanes& lanes) : vUInt(lanes) {}
};

// Sign and magnitude.
class vSMag : public Register {
 public:
  explicit vSMag(const Lanes& lanes) : Register(lanes) {}
};

// An f32 whose low half is zero.
class vFloat16b : public vFloat {
 public:
  explicit vFloat16b(const Lanes& lanes) : vFloat(lanes) {}
};

// Of the SDK's many, only this one is modelled.
enum class DataLayout { HI16 };

// Stores bits as they are, without the order that DST gives a float's.
struct UnorderedDstRow {
  int index;
  void operator=(const vUInt& value) const;
};

class DstRow {
 public:
  int index;
  template <DataLayout>
  UnorderedDstRow mode() const {
    return {index};
  }
  void operator=(const vFloat& value) const;
  void operator=(const vInt& value) const;
  void operator=(const vUInt& value) const;
  void operator=(float value) const { *this = vFloat(value); }
  void operator=(const DstRow&) const = delete;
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
};

constexpr DstRegisters dst_reg;
constexpr FloatConstant vConstFloatPrgm0{12}, vConstFloatPrgm1{13}, vConstFloatPrgm2{14};
constexpr IntegerConstant vConstIntPrgm0{12}, vConstIntPrgm1{13}, vConstIntPrgm2{14}, vConstTileId{15};

// One `v_if` ... `v_endif`.
class Predication {
 public:
  Predication();
  ~Predication();
  void narrow(const vBool& condition);
  // Enables the lanes that no earlier branch took.
  void take_others();

 private:
  Lanes outer_;
  Lanes untaken_;
};

enum class ExponentMode { Unbiased, Biased };
enum class MantissaMode { FractionOnly, WithUnitBit, ImplicitOne = WithUnitBit };
enum class RoundMode { Nearest, NearestStochastic };

template <typename Vector>
Vector as(const Register& value) {
  return Vector(value.get());
}

// Every comparison is taken to be of integers less than 2^31 apart, with or without it.
inline vBool nearby(const vBool& comparison) { return comparison; }

vInt exexp(const vFloat& value, ExponentMode mode = ExponentMode::Unbiased);
vMag exman(const vFloat& value, MantissaMode mode = MantissaMode::FractionOnly);
vFloat setexp(const vFloat& value, const vInt& exponent);
vFloat setman(const vFloat& value, const vUInt& mantissa);
vFloat addexp(const vFloat& value, int32_t exponent);
vFloat setsgn(const vFloat& value, int32_t negative);
vFloat copysgn(const vFloat& value, const Register& sign);
vFloat abs(const vFloat& value);
vMag abs(const vInt& value);
vMag lz(const Register& value);
vUInt shft(const vUInt& value, const vInt& places);

// Stochastic rounding, the default, is not modelled.
template <typename To, typename From>
To convert(From value, RoundMode mode = RoundMode::NearestStochastic) = delete;
template <>
vFloat convert(vSMag value, RoundMode mode);
template <>
vFloat16b convert(vFloat value, RoundMode mode);

// In place of the SDK's std::pair, whose header would slow every compile.
struct MinMax {
  vFloat first;
  vFloat second;
};

MinMax min_max(const vFloat& left, const vFloat& right);
inline vFloat min(const vFloat& left, const vFloat& right) { return min_max(left, right).first; }
inline vFloat max(const vFloat& left, const vFloat& right) { return min_max(left, right).second; }
void swap(Register& first, Register& second) noexcept;
void subvec_transp(Register& first, Register& second, Register& third, Register& fourth);
Lanes subvec_shflror1(const Register& value);

constexpr unsigned SFPMAD_MOD1_OFFSET_NONE = 0;
Lanes sfpmad(const Lanes& left, const Lanes& right, const Lanes& addend, unsigned modifier);

}  // namespace sfpi

// NOLINTNEXTLINE(bugprone-reserved-identifier): the SDK's name.
#define __builtin_rvtt_sfpmad sfpi::sfpmad

// clang-format off
#define v_block { sfpi::Predication predication;
#define v_and(condition) predication.narrow(condition)
#define v_endblock }
#define v_if(condition) v_block v_and(condition);
#define v_else predication.take_others();
#define v_elseif(condition) v_else v_and(condition);
#define v_endif }
// clang-format on
