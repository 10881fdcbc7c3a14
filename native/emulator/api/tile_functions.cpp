// A model of the SDK's tile functions: the true function, cut down to about the accuracy that the SDK's has.
#include <bit>
#include <cmath>
#include <numbers>
#include <string_view>

#include "api/compute/binary_max_min.h"
#include "api/compute/compute_kernel_api.h"
#include "api/compute/eltwise_binary_sfpu.h"
#include "api/compute/eltwise_unary/binop_with_scalar.h"
#include "api/compute/eltwise_unary/comp.h"
#include "api/compute/eltwise_unary/erf_erfc.h"
#include "api/compute/eltwise_unary/exp.h"
#include "api/compute/eltwise_unary/fill.h"
#include "api/compute/eltwise_unary/gelu.h"
#include "api/compute/eltwise_unary/log1p.h"
#include "api/compute/eltwise_unary/negative.h"
#include "api/compute/eltwise_unary/recip.h"
#include "api/compute/eltwise_unary/relu.h"
#include "api/compute/eltwise_unary/rounding.h"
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
constexpr Accuracy kRounded = relative(kFractionWidth);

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

// Sets each element of the result tile to `function` of those of the other two. A few share an `init`.
template <typename Function>
void apply(const char* name, Accuracy accuracy, uint32_t first_tile, uint32_t second_tile,
           uint32_t result_tile, Function function, const char* init = nullptr) {
  if (!init) init = name;
  ComputeUnit& unit = started_unit(name);
  unit.dst.expect(name, Dst::Phase::Acquired);
  const char* last = unit.vector.tile_function;
  if (!last || std::string_view(last) != init) {
    fault({name, " needs ", init, "_init to be the last that set up the vector unit, but that was ",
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
#define TENSTILE_BINARY(name, accuracy, formula)                               \
  void name##_init() { initialize(#name); }                                    \
  void name(uint32_t first_tile, uint32_t second_tile, uint32_t result_tile) { \
    apply(#name, accuracy, first_tile, second_tile, result_tile,               \
          [](double x, double y) { return formula; });                         \
  }
#define TENSTILE_WITH_SCALAR(name, init, formula)                                                      \
  void name(uint32_t tile, uint32_t bits) {                                                            \
    apply(                                                                                             \
        #name, kRounded, tile, tile, tile, [y = value_of(bits)](double x, double) { return formula; }, \
        #init);                                                                                        \
  }
#define TENSTILE_ROUNDING(name, formula)                                                                    \
  void name(uint32_t tile) {                                                                                \
    apply(#name, kRounded, tile, tile, tile, [](double x, double) { return formula; }, "rounding_op_tile"); \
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

TENSTILE_FUNCTION(abs_tile, kRounded, std::abs(x))
TENSTILE_FUNCTION(negative_tile, kRounded, -x)
TENSTILE_FUNCTION(sign_tile, kRounded, x == 0 ? 0 : std::copysign(1, x))
TENSTILE_FUNCTION(square_tile, kRounded, (x * x))
TENSTILE_FUNCTION(relu_tile, kRounded, x < 0 ? 0 : x)
TENSTILE_FUNCTION(eqz_tile, kRounded, x == 0)
TENSTILE_FUNCTION(nez_tile, kRounded, x != 0)
TENSTILE_FUNCTION(ltz_tile, kRounded, x < 0)
TENSTILE_FUNCTION(lez_tile, kRounded, x <= 0)
TENSTILE_FUNCTION(gtz_tile, kRounded, x > 0)
TENSTILE_FUNCTION(gez_tile, kRounded, x >= 0)

TENSTILE_BINARY(add_binary_tile, kRounded, x + y)
TENSTILE_BINARY(sub_binary_tile, kRounded, x - y)
TENSTILE_BINARY(mul_binary_tile, kRounded, (x * y))
TENSTILE_BINARY(div_binary_tile, kRounded, x / y)
TENSTILE_BINARY(binary_max_tile, kRounded, std::max(x, y))
TENSTILE_BINARY(binary_min_tile, kRounded, std::min(x, y))
TENSTILE_BINARY(power_binary_tile, relative(21), std::pow(x, y))

void binop_with_scalar_tile_init() { initialize("binop_with_scalar_tile"); }
TENSTILE_WITH_SCALAR(add_unary_tile, binop_with_scalar_tile, x + y)
TENSTILE_WITH_SCALAR(sub_unary_tile, binop_with_scalar_tile, x - y)
TENSTILE_WITH_SCALAR(mul_unary_tile, binop_with_scalar_tile, (x * y))
TENSTILE_WITH_SCALAR(rsub_unary_tile, binop_with_scalar_tile, y - x)

void leaky_relu_tile_init() { initialize("leaky_relu_tile"); }
TENSTILE_WITH_SCALAR(leaky_relu_tile, leaky_relu_tile, x < 0 ? x * y : x)

void rounding_op_tile_init() { initialize("rounding_op_tile"); }
TENSTILE_ROUNDING(floor_tile, std::floor(x))
TENSTILE_ROUNDING(ceil_tile, std::ceil(x))
TENSTILE_ROUNDING(trunc_tile, std::trunc(x))

void fill_tile_init() { initialize("fill_tile"); }

void fill_tile(uint32_t tile, float value) {
  apply(__func__, kRounded, tile, tile, tile, [=](double, double) { return value; });
}

}  // namespace ckernel
