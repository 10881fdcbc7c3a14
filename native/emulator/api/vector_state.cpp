// The vector unit's state: which lanes are enabled, its constant registers, and its view of DST.
#include <algorithm>
#include <bit>

#include "emulator/api/lanes.h"
#include "emulator/device.h"
#include "llk_math_eltwise_unary_sfpu_init.h"
#include "llk_math_eltwise_unary_sfpu_params.h"

using namespace tenstile::emulator;
using sfpi::Lanes;

namespace {

constexpr uint32_t kRowsInTile = kTileElements / kFaceSide;
constexpr uint32_t kRowsPerStep = 2;
constexpr const char* kVectorCode = "vector code";

void set_constant(int index, uint32_t bits) {
  VectorUnit& unit = vector_unit();
  const size_t programmable = index - sfpi::vConstFloatPrgm0.index;
  if (programmable >= unit.constants.size()) fault({"constant register ", index, " cannot be set"});
  if (unit.nesting > 0) fault({"setting a constant register inside v_if is not modelled"});
  unit.constants[programmable] = bits;
  unit.tile_function = nullptr;
  count_instructions(3);
}

// An address names four rows of DST, and the even or the odd columns of them.
uint32_t* first_element(int vector) {
  ComputeUnit& unit = running_kernel->core.compute;
  if (!unit.vector.dst_row) fault({"DST is used outside _llk_math_eltwise_unary_sfpu_params_"});
  const uint32_t row = *unit.vector.dst_row + vector * kRowsPerStep;
  if (vector < 0) fault({"dst_reg[", vector, "] has a negative index"});
  Tile& tile = unit.dst.tile(kVectorCode, row / kRowsInTile, Dst::Fresh::Poison);
  return &tile[row % kRowsInTile / 4 * 4 * kFaceSide + row / 2 % 2];
}

DstFormat resolve(DstFormat format) {
  const Core& core = running_kernel->core;
  const bool dst32 = core.compute.options.dst32;
  if (format == kOwnWidth) return dst32 ? kF32 : kBf16;
  if (!dst32) fault({"integers in a 16-bit DST are not modelled"});
  // Blackhole does not convert integers.
  if (format == kSignMagnitude && core.device.chip.chip == Chip::Blackhole) return kRawBits;
  return format;
}

Lanes gather(const uint32_t* elements) {
  Lanes lanes;
  vectorized([&] {
#pragma GCC unroll 4
    for (int first = 0; first < kLanes; first += kWidth) {
      // The second load stops at the last element wanted, which may be the tile's last.
      const Ints low = load(elements + first * 2);
      const Ints high = load(elements + first * 2 + kWidth - 1);
      store(&lanes.bits[first], Ints{low[0], low[2], low[4], low[6], high[1], high[3], high[5], high[7]});
    }
  });
  return lanes;
}

Lanes convert_for_dst(const Lanes& value, DstFormat format) {
  if (format == kRawBits) return value;
  if (format == kSignMagnitude)
    return lanewise([](Ints bits) { return (bits & kSignBit) | absolute(bits); }, value);
  const auto narrow = [](Ints bits, Ints kept) { return bits & (exponent_of(bits) == 0 ? kSignBit : kept); };
  return lanewise(narrow, value, broadcast(format == kBf16 ? kBf16Bits : ~0));
}

void store_row(int row, const Lanes& value, DstFormat format) {
  count_instructions(1);
  uint32_t* elements = first_element(row);
  Lanes stored = gather(elements);
  assign_enabled(stored, convert_for_dst(value, resolve(format)));
  for (int lane = 0; lane < kLanes; lane++) elements[lane * 2] = stored.bits[lane];
}

}  // namespace

namespace tenstile::emulator {

Lanes load_row(int row, DstFormat format) {
  count_instructions(1);
  const Lanes bits = gather(first_element(row));
  if (resolve(format) != kSignMagnitude) return bits;
  return lanewise([](Ints word) { return negate_where(sign_mask(word), word & kMagnitudeBits); }, bits);
}

Lanes broadcast(int32_t bits) {
  Lanes lanes;
  vectorized([&lanes, bits] { std::fill_n(lanes.bits, kLanes, bits); });
  return lanes;
}

Lanes load_immediate(int32_t bits) {
  const int exponent = ((bits & kExponentBits) >> kFractionWidth) - kBias;
  const bool is_f16 = (bits & ~kTf32Bits) == 0 && exponent > -15 && exponent <= 15;
  if (bits != 0 && (bits & kMagnitudeBits) != kOne)
    count_instructions(is_f16 || (bits & kBf16Bits) == 0 || (bits & ~kBf16Bits) == 0 ? 1 : 2);
  return broadcast(bits);
}

Lanes constant_register(int index) {
  if (index == sfpi::vConstTileId.index) {
    Lanes lanes;
    for (int lane = 0; lane < kLanes; lane++) lanes.bits[lane] = 2 * lane;
    return lanes;
  }
  const VectorUnit& unit = vector_unit();
  const int programmable = index - sfpi::vConstFloatPrgm0.index;
  if (const auto bits = unit.constants.at(programmable)) return broadcast(static_cast<int32_t>(*bits));
  fault({"reads programmable constant ", programmable, ", which it has not set",
         unit.tile_function ? join({" since the init of ", unit.tile_function}) : ""});
}

void assign_enabled(Lanes& target, const Lanes& value) {
  const VectorUnit& unit = vector_unit();
  const auto select = [](Ints mask, Ints chosen, Ints other) { return (mask & chosen) | (~mask & other); };
  target = unit.nesting == 0 ? value : lanewise(select, unit.enabled, value, target);
}

}  // namespace tenstile::emulator

namespace ckernel {

void init_vector_unit() {
  VectorUnit& unit = started_unit("llk_math_eltwise_unary_sfpu_init").vector;
  running_kernel->core.work.sweeps++;
  unit.initialized = true;
  unit.tile_function = nullptr;
}

bool begin_vector_call(uint32_t dst_tile, VectorMode mode, int call) {
  ComputeUnit& unit = started_unit(kVectorCode);
  unit.dst.expect(kVectorCode, Dst::Phase::Acquired);
  if (!unit.vector.initialized) fault({kVectorCode, " runs before llk_math_eltwise_unary_sfpu_init"});
  using enum VectorMode;
  unit.vector.dst_row.reset();
  if (call == (mode == RC ? 4 : mode == R || mode == C ? 2 : 1)) return false;
  unit.vector.dst_row = dst_tile * kRowsInTile + call * (mode == C ? 2 : 1) * kFaceSide;
  return true;
}

}  // namespace ckernel

namespace sfpi {

Register::Register() { poison(&lanes_, sizeof lanes_); }

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it is harmless.
Register& Register::operator=(const Register& value) {
  assign_enabled(lanes_, value.lanes_);
  return *this;
}

Predication::Predication()
    : outer_(vector_unit().nesting++ == 0 ? broadcast(~0) : vector_unit().enabled), untaken_(outer_) {
  vector_unit().enabled = outer_;
}

Predication::~Predication() {
  vector_unit().enabled = outer_;
  vector_unit().nesting--;
  count_instructions(1);
}

void Predication::narrow(const vBool& condition) {
  Lanes& enabled = vector_unit().enabled;
  enabled = lanewise([](Ints lanes, Ints holds) { return lanes & holds; }, enabled, condition.mask);
}

void Predication::take_others() {
  Lanes& enabled = vector_unit().enabled;
  untaken_ = instruction([](Ints lanes, Ints taken) { return lanes & ~taken; }, untaken_, enabled);
  enabled = untaken_;
}

void FloatConstant::operator=(float value) const { set_constant(index, std::bit_cast<uint32_t>(value)); }
void IntegerConstant::operator=(int32_t value) const { set_constant(index, value); }

void DstRegisters::operator+=(int rows) const {
  if (auto& row = vector_unit().dst_row) *row += rows * kRowsPerStep;
}

void DstRow::operator=(const vFloat& value) const { store_row(index, value.get(), kOwnWidth); }
void DstRow::operator=(const vInt& value) const { store_row(index, value.get(), kSignMagnitude); }
void DstRow::operator=(const vUInt& value) const { store_row(index, value.get(), kRawBits); }

void UnorderedDstRow::operator=(const vUInt& value) const {
  Lanes lanes = value.get();
  for (uint32_t& bits : lanes.bits) bits = from_dst_order(bits);
  store_row(index, lanes, kRawBits);
}

}  // namespace sfpi
