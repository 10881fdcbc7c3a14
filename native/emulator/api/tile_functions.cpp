// A model of the SDK's tile functions: the true function, cut down to about the accuracy that the SDK's has.
#include <bit>
#include <cmath>
#include <numbers>
#include <string_view>

#include "api/compute/compute_kernel_api.h"
#include "api/compute/eltwise_binary_sfpu.h"
#include "api/compute/eltwise_unary/erf_erfc.h"
#include "api/compute/eltwise_unary/exp.h"
#include "api/compute/eltwise_unary/gelu.h"
#include "api/compute/eltwise_unary/log1p.h"
#include "api/compute/eltwise_unary/recip.h"
#include "api/compute/eltwise_unary/rsqrt.h"
#include "api/compute/eltwise_unary/sqrt.h"
#include "api/compute/eltwise_unary/trigonometry.h"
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

// Sets each element of the result tile to `function` of those of the other two.
template <typename Function>
void apply(const char* name, Accuracy accuracy, uint32_t first_tile, uint32_t second_tile,
           uint32_t result_tile, Function function) {
  ComputeUnit& unit = started_unit(name);
  unit.dst.expect(name, Dst::Phase::Acquired);
  const char* last = unit.vector.tile_function;
  if (!last || std::string_view(last) != name) {
    fault({name, " needs ", name, "_init to be the last that set up the vector unit, but that was ",
           last ? join({last, "_init"}) : "not a tile function's init"});
  }
  const Tile& first = unit.dst.tile(name, first_tile, Dst::Fresh::Poison);
  const Tile& second = unit.dst.tile(name, second_tile, Dst::Fresh::Poison);
  Tile& result = unit.dst.tile(name, result_tile, Dst::Fresh::Poison);
  for (int at = 0; at < kTileElements; at++) {
    result[at] = coarsen(function(value_of(first[at]), value_of(second[at])), accuracy, unit.options.dst32);
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of declarations.
#define TENSTILE_DEFINE(prefix, name, variant, accuracy, formula)                       \
  prefix void name##_init variant() { initialize(#name); }                              \
  prefix void name variant(uint32_t tile) {                                             \
    apply(#name, accuracy, tile, tile, tile, [](double x, double) { return formula; }); \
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

TENSTILE_FUNCTION(recip_tile, relative(23), 1 / x)
TENSTILE_FUNCTION(sqrt_tile, relative(23), std::sqrt(x))
TENSTILE_FUNCTION(rsqrt_tile, relative(23), 1 / std::sqrt(x))
TENSTILE_SLOW_VARIANT(exp_tile, relative(23), std::exp(x))
TENSTILE_FUNCTION(exp2_tile, relative(23), std::exp2(x))
TENSTILE_FUNCTION(expm1_tile, relative(23), std::expm1(x))
TENSTILE_FUNCTION(log_tile, relative(23), std::log(x))
TENSTILE_FUNCTION(log1p_tile, relative(23), std::log1p(x))
TENSTILE_FUNCTION(sin_tile, relative(22), std::sin(x))
TENSTILE_FUNCTION(cos_tile, relative(22), std::cos(x))
TENSTILE_FUNCTION(tan_tile, relative(23), std::tan(x))
TENSTILE_FUNCTION(asin_tile, relative(22), std::asin(x))
TENSTILE_FUNCTION(acos_tile, relative(22), std::acos(x))
TENSTILE_FUNCTION(atan_tile, relative(22), std::atan(x))
TENSTILE_FUNCTION(tanh_tile, relative(22), std::tanh(x))
TENSTILE_SLOW_VARIANT(erf_tile, absolute(8), std::erf(x))
TENSTILE_FUNCTION(sigmoid_tile, relative(22), 1 / (1 + std::exp(-x)))
TENSTILE_FUNCTION(silu_tile, relative(22), x / (1 + std::exp(-x)))
TENSTILE_SLOW_VARIANT(gelu_tile, absolute(19), x / 2 * std::erfc(-x / std::sqrt(2.0)))

void log_with_base_tile_init() { initialize("log_with_base_tile"); }

template <bool kApproximate, bool kBaseIsTwo>
void log_with_base_tile(uint32_t tile, uint32_t scale) {
  const double factor = kBaseIsTwo ? std::numbers::log2e : std::bit_cast<float>(scale);
  apply("log_with_base_tile", relative(22), tile, tile, tile,
        [=](double x, double) { return std::log(x) * factor; });
}

template void log_with_base_tile<false, false>(uint32_t, uint32_t);
template void log_with_base_tile<false, true>(uint32_t, uint32_t);

void power_binary_tile_init() { initialize("power_binary_tile"); }

void power_binary_tile(uint32_t base_tile, uint32_t exponent_tile, uint32_t result_tile) {
  apply(__func__, relative(21), base_tile, exponent_tile, result_tile,
        [](double x, double y) { return std::pow(x, y); });
}

}  // namespace ckernel
