#include "cpu/math/scalar.h"

#include <algorithm>
#include <cstdint>
#include <numbers>

namespace tenstile::cpu::scalar {
namespace {

using std::numbers::ln2, std::numbers::log2e;

double largest_part(Complex z) { return std::max(abs(z.real()), abs(z.imag())); }
bool is_finite(Complex z) { return std::isfinite(z.real()) && std::isfinite(z.imag()); }
bool is_infinite(Complex z) { return std::isinf(z.real()) || std::isinf(z.imag()); }

Complex plain_product(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// y ln(2), less whole turns. Rounding the product first would leave nothing of a large y's angle.
double angle_of_exp2(double y) {
  // ln(2) / (2 pi). The first word is its whole part.
  static constexpr uint64_t kTurns[] = {0,
                                        0x1c3dc98f7e969bbb,
                                        0x2d82160b957fbcf7,
                                        0x6384efb34752570d,
                                        0x875c804ebaa7e3f2,
                                        0x9dba19bf26d22f92,
                                        0x057d72dbf62fb884,
                                        0x40e536cc0835bad4,
                                        0x8c3fea6ba432f1cd,
                                        0x544d633b59f036cf,
                                        0x1243456f76468a7d,
                                        0x5a0900abd7a3e708,
                                        0xeffc572f1c7c17fb,
                                        0x7f82ec188aa323d9,
                                        0xdcc271169d408a0a,
                                        0xbab43090d71549ee,
                                        0xdd67cd178b418a3a,
                                        0x2c6958e894f98a46,
                                        0x3a97ff6afab0351e};
  if (abs(y) < 4 || !std::isfinite(y)) return y * ln2;
  const int exponent = std::ilogb(y) - 52;
  const auto digits = static_cast<uint64_t>(std::ldexp(abs(y), -exponent));
  // The bits before this window give whole turns, and those after it next to nothing.
  const int word = (exponent + 64) / 64, shift = (exponent + 64) % 64;
  const __uint128_t window = (__uint128_t{kTurns[word]} << 64 | kTurns[word + 1]) << shift |
                             __uint128_t{kTurns[word + 2]} >> (64 - shift);
  const auto fraction = static_cast<int64_t>(digits * window >> 64);
  return static_cast<double>(fraction) * std::copysign(std::numbers::pi * 0x1p-63, y);
}

// Smith's method, for a divisor whose real part is the larger.
Complex plain_quotient(Complex a, Complex b) {
  const double ratio = b.imag() / b.real();
  return Complex(a.real() + a.imag() * ratio, a.imag() - a.real() * ratio) / (b.real() + b.imag() * ratio);
}

// factor / (1 + e^-x), for x that may be far below where e^-x overflows.
double times_sigmoid(double factor, double x) {
  return x > -700 ? factor / (1 + exp(-x)) : factor * exp(x / 2) * exp(x / 2);
}

}  // namespace

double rsqrt(double x) { return 1 / sqrt(x); }
double xlogy(double x, double y) { return x == 0 ? 0 : x * log(y); }
double sigmoid(double x) { return times_sigmoid(1, x); }
double silu(double x) { return x == -HUGE_VAL ? -0.0 : times_sigmoid(x, x); }

double gelu(double x) {
  if (x < -40) return -0.0;
  constexpr double kRootOfHalf = std::numbers::sqrt2 / 2;
  const double t = -x * kRootOfHalf;
  const double gate = std::erfc(t) / 2;
  if (x > -1) return x * gate;
  // In the tail erfc magnifies the rounding of t by x^2. Its slope takes that back out.
  const double rest_of_root = std::fma(-kRootOfHalf, kRootOfHalf, 0.5) * kRootOfHalf;
  const double lost = std::fma(-x, kRootOfHalf, -t) - x * rest_of_root;
  return x * (gate - lost * std::numbers::inv_sqrtpi * exp(-t * t));
}

Complex mul(Complex a, Complex b) {
  const Complex plain = plain_product(a, b);
  if (is_finite(plain) || !is_finite(a) || !is_finite(b)) return plain;
  // A term overflowed, but its part may not.
  constexpr double kShrink = 0x1p-513;
  const Complex rescued = plain_product(a * kShrink, b * kShrink) / kShrink / kShrink;
  return {std::isfinite(plain.real()) ? plain.real() : rescued.real(),
          std::isfinite(plain.imag()) ? plain.imag() : rescued.imag()};
}

Complex div(Complex a, Complex b) {
  if (b == 0.0) return a * std::copysign(HUGE_VAL, b.real());
  if (is_infinite(b) && is_finite(a)) {
    b = {std::copysign(std::isinf(b.real()), b.real()), std::copysign(std::isinf(b.imag()), b.imag())};
    return plain_product(a * 0.0, std::conj(b));
  }
  const double largest = std::max(largest_part(a), largest_part(b));
  const double scale = largest > 0x1p500 ? 0.25 : 0x1p100;
  a *= scale;
  b *= scale;
  if (abs(b.real()) >= abs(b.imag())) return plain_quotient(a, b);
  return plain_quotient({a.imag(), -a.real()}, {b.imag(), -b.real()});
}

// Its zeros have the signs of the conjugate's, so it stays on its side of a branch cut.
Complex reciprocal(Complex z) {
  const Complex quotient = div(1, z);
  return {std::copysign(quotient.real(), z.real()), std::copysign(quotient.imag(), -z.imag())};
}

Complex rsqrt(Complex z) { return reciprocal(sqrt(z)); }

Complex exp2(Complex z) {
  if (z.imag() == 0) return {exp2(z.real()), z.imag()};
  const double half = exp2(z.real() / 2);
  return exp(Complex(0, angle_of_exp2(z.imag()))) * half * half;
}

Complex expm1(Complex z) {
  if (abs(z.real()) > 1) return exp(z) - 1.0;
  const double half_sine = sin(z.imag() / 2);
  return {expm1(z.real()) * cos(z.imag()) - 2 * half_sine * half_sine, exp(z.real()) * sin(z.imag())};
}

Complex log2(Complex z) { return log(z) * log2e; }

Complex log1p(Complex z) {
  const double x = z.real(), y = z.imag();
  if (!(abs(x) < 0.5 && abs(y) < 0.5)) return log(Complex(1 + x, y));
  return {log1p(x * (2 + x) + y * y) / 2, atan2(y, 1 + x)};
}

Complex pow(Complex base, Complex exponent) {
  if (exponent == 0.0) return 1;
  if (base == 0.0) return exponent.real() > 0 ? Complex() : Complex(NAN, NAN);
  return exp(mul(exponent, log(base)));
}

Complex xlogy(Complex x, Complex y) { return x == 0.0 ? Complex() : mul(x, log(y)); }

}  // namespace tenstile::cpu::scalar
