// A model of the SDK's tile functions: the true function, cut down to about the accuracy that the SDK's has.
#include <bit>
#include <cmath>
#include <string_view>

#include "compute_kernel_api.h"
#include "compute_kernel_api/eltwise_binary_sfpu.h"
#include "compute_kernel_api/eltwise_unary/erf_erfc.h"
#include "compute_kernel_api/eltwise_unary/exp.h"
#include "compute_kernel_api/eltwise_unary/gelu.h"
#include "compute_kernel_api/eltwise_unary/log1p.h"
#include "compute_kernel_api/eltwise_unary/recip.h"
#include "compute_kernel_api/eltwise_unary/sqrt.h"
#include "compute_kernel_api/eltwise_unary/trigonometry.h"
#include "emulator/api/lanes.h"

using namespace tenstile::emulator;

namespace {

// A result is rounded to a multiple of 2^-bits, or of that share of its leading bit.
struct Accuracy {
  int bits;
  bool is_relative;
};

constexpr Accuracy relative(int bits) { return {bits, true}; }
constexpr Accuracy absolute(int bits) { return {bits, false}; }

uint32_t coarsen(double exact, Accuracy accuracy, bool dst32) {
  const double scale = 1U << accuracy.bits;
  const auto value = static_cast<float>(accuracy.is_relative ? exact : std::rint(exact * scale) / scale);
  auto bits = std::bit_cast<uint32_t>(value);
  if (accuracy.is_relative && std::isfinite(value)) {
    const uint32_t step = 1U << (kFractionWidth - accuracy.bits);
    bits = (bits + step / 2) & -step;
  }
  if ((bits & kExponentBits) == 0) return 0;
  return dst32 ? bits : bits & kBf16Bits;
}

double value_of(uint32_t bits) { return std::bit_cast<float>(bits & kExponentBits ? bits : bits & kSignBit); }

void initialize(const char* name) {
  VectorUnit& unit = started_unit(name).vector;
  unit.initialized = true;
  unit.tile_function = name;
  unit.constants = {};
}

// Replaces each element of the first tile by `function` of it and of the second tile's.
template <typename Function>
void apply(const char* name, Accuracy accuracy, uint32_t first_tile, uint32_t second_tile,
           Function function) {
  ComputeUnit& unit = started_unit(name);
  unit.dst.expect(name, Dst::Phase::Acquired);
  const char* last = unit.vector.tile_function;
  if (!last || std::string_view(last) != name) {
    fault({name, " needs ", name, "_init to be the last that set up the vector unit, but that was ",
           last ? join({last, "_init"}) : "not a tile function's init"});
  }
  Tile& first = unit.dst.tile(name, first_tile, Dst::Fresh::Poison);
  const Tile& second = unit.dst.tile(name, second_tile, Dst::Fresh::Poison);
  for (int at = 0; at < kTileElements; at++) {
    first[at] = coarsen(function(value_of(first[at]), value_of(second[at])), accuracy, unit.options.dst32);
  }
}

double from_f16(uint32_t bits) {
  const double magnitude = std::ldexp(1 + (bits & 0x3FF) / 1024.0, static_cast<int>(bits >> 10 & 31) - 15);
  return bits & 0x8000 ? -magnitude : magnitude;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of declarations.
#define TENSTILE_DEFINE(prefix, name, variant, accuracy, formula)                 \
  prefix void name##_init variant() { initialize(#name); }                        \
  prefix void name variant(uint32_t tile) {                                       \
    apply(#name, accuracy, tile, tile, [](double x, double) { return formula; }); \
  }
#define TENSTILE_FUNCTION(name, accuracy, formula) TENSTILE_DEFINE(, name, , accuracy, formula)
// Of a function that also has a fast, approximate variant, only the other is modelled.
#define TENSTILE_SLOW_VARIANT(name, accuracy, formula)           \
  TENSTILE_DEFINE(template <>, name, <false>, accuracy, formula) \
  template <>                                                    \
  void name##_init<true>() {                                     \
    fault({#name "_init<true> is not modelled: use <false>"});   \
  }                                                              \
  template <>                                                    \
  void name<true>(uint32_t) {                                    \
    fault({#name "<true> is not modelled: use <false>"});        \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace ckernel {

TENSTILE_FUNCTION(recip_tile, relative(9), 1 / x)
TENSTILE_FUNCTION(sqrt_tile, relative(17), std::sqrt(x))
TENSTILE_SLOW_VARIANT(rsqrt_tile, relative(23), 1 / std::sqrt(x))
TENSTILE_SLOW_VARIANT(exp_tile, relative(3), std::exp(x))
TENSTILE_FUNCTION(exp2_tile, relative(3), std::exp2(x))
TENSTILE_FUNCTION(expm1_tile, relative(3), std::expm1(x))
TENSTILE_FUNCTION(log_tile, absolute(5), std::log(x))
TENSTILE_FUNCTION(log1p_tile, absolute(5), std::log1p(x))
TENSTILE_FUNCTION(sin_tile, absolute(16), std::sin(x))
TENSTILE_FUNCTION(cos_tile, absolute(16), std::cos(x))
TENSTILE_FUNCTION(tan_tile, relative(13), std::tan(x))
TENSTILE_FUNCTION(asin_tile, absolute(2), std::asin(x))
TENSTILE_FUNCTION(acos_tile, absolute(2), std::acos(x))
TENSTILE_FUNCTION(atan_tile, absolute(10), std::atan(x))
TENSTILE_FUNCTION(tanh_tile, absolute(2), std::tanh(x))
TENSTILE_SLOW_VARIANT(erf_tile, absolute(10), std::erf(x))
TENSTILE_FUNCTION(sigmoid_tile, absolute(6), 1 / (1 + std::exp(-x)))
TENSTILE_FUNCTION(silu_tile, absolute(4), x / (1 + std::exp(-x)))
TENSTILE_SLOW_VARIANT(gelu_tile, absolute(5), x / 2 * std::erfc(-x / std::sqrt(2.0)))

void log_with_base_tile_init() { initialize("log_with_base_tile"); }

void log_with_base_tile(uint32_t tile, uint32_t scale) {
  const double factor = from_f16(scale);
  apply(__func__, absolute(5), tile, tile, [=](double x, double) { return std::log(x) * factor; });
}

void power_binary_tile_init() { initialize("power_binary_tile"); }

void power_binary_tile(uint32_t base_tile, uint32_t exponent_tile) {
  apply(__func__, relative(4), base_tile, exponent_tile, [](double x, double y) { return std::pow(x, y); });
}

}  // namespace ckernel
