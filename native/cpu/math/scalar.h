// The analytic ops on f64 and c128, with the meanings of lib/ir/reference/. c64 is computed as c128.
#pragma once

#include <cmath>
#include <complex>

namespace tenstile::cpu::scalar {

using Complex = std::complex<double>;

using std::abs, std::sqrt, std::exp, std::log;
using std::sin, std::cos, std::tan, std::asin, std::acos, std::atan;
using std::sinh, std::cosh, std::tanh, std::asinh, std::acosh, std::atanh;

// The standard library has these for real numbers only.
using std::exp2, std::expm1, std::log2, std::log1p, std::erf, std::atan2, std::hypot;

inline double pow(double base, double exponent) { return std::pow(base, exponent); }
double rsqrt(double x);
double xlogy(double x, double y);
double sigmoid(double x);
double silu(double x);
double gelu(double x);

Complex mul(Complex a, Complex b);
Complex div(Complex a, Complex b);
Complex reciprocal(Complex z);
Complex rsqrt(Complex z);
Complex exp2(Complex z);
Complex expm1(Complex z);
Complex log2(Complex z);
Complex log1p(Complex z);
Complex pow(Complex base, Complex exponent);
Complex xlogy(Complex x, Complex y);

}  // namespace tenstile::cpu::scalar
