// Elementwise arithmetic on the matrix unit.
#include <string_view>

#include "api/compute/bcast.h"
#include "api/compute/eltwise_binary.h"
#include "emulator/api/operands.h"
#include "emulator/arithmetic/simd.h"
#include "emulator/device.h"

using namespace tenstile::emulator;
using ckernel::BroadcastType;
using ckernel::EltwiseBinaryType;

namespace {

struct Variant {
  const char* init;
  EltwiseBinaryType type;
  BroadcastType broadcast;
};

void initialize(const char* init, bool accumulates) {
  ComputeUnit& unit = started_unit(init);
  unit.operation = Operation::Elementwise;
  unit.elementwise_init = init;
  unit.accumulates = accumulates;
}

void repeat(Tile& tile, BroadcastType broadcast) {
  const bool keeps_rows = broadcast == BroadcastType::NONE || broadcast == BroadcastType::COL;
  const bool keeps_columns = broadcast == BroadcastType::NONE || broadcast == BroadcastType::ROW;
  for (int row = 0; row < kTileSide; row++) {
    for (int column = 0; column < kTileSide; column++)
      tile[element_at(row, column)] = tile[element_at(keeps_rows ? row : 0, keeps_columns ? column : 0)];
  }
}

void combine(const char* call, Variant variant, uint32_t first, uint32_t second, uint32_t first_tile,
             uint32_t second_tile, uint32_t dst_tile) {
  const ComputeUnit& unit = started_unit(call);
  if (unit.operation != Operation::Elementwise || std::string_view(unit.elementwise_init) != variant.init)
    fault({call, " needs ", variant.init, " to be the last init of the matrix unit"});
  Tile& result = unit_for(call, Operation::Elementwise, first).dst.tile(call, dst_tile, Dst::Fresh::Zero);
  Tile a;
  Tile b;
  unpack_to_source(call, unit.source_a, first, first_tile, a);
  unpack_to_source(call, unit.source_b, second, second_tile, b);
  repeat(b, variant.broadcast);

  const Chip chip = running_kernel->core.device.chip.chip;
  if (variant.type == EltwiseBinaryType::ELWMUL)
    return multiply_elements(chip, unit.options.fidelity, unit.options.dst32, a, b, result);
  if (variant.type == EltwiseBinaryType::ELWSUB) {
    for (uint32_t& bits : b) bits ^= kSignBit;
  }
  if (!unit.accumulates) result.fill(0);
  add_elements(chip, unit.options.dst32, a, b, result);
}

}  // namespace

#define TENSTILE_CALL(call, init, type, broadcast)                                                           \
  void call(uint32_t first, uint32_t second, uint32_t first_tile, uint32_t second_tile, uint32_t dst_tile) { \
    combine(#call, {#init, EltwiseBinaryType::type, BroadcastType::broadcast}, first, second, first_tile,    \
            second_tile, dst_tile);                                                                          \
  }
#define TENSTILE_BROADCAST(op, type, suffix, broadcast)                                \
  void op##_bcast_##suffix##_init(uint32_t, uint32_t) { initialize(__func__, false); } \
  TENSTILE_CALL(op##_tiles_bcast_##suffix, op##_bcast_##suffix##_init, type, broadcast)
#define TENSTILE_OP(op, type)                                                                 \
  void op##_init(uint32_t, uint32_t, bool accumulates) { initialize(__func__, accumulates); } \
  TENSTILE_CALL(op##_tiles, op##_init, type, NONE)                                            \
  TENSTILE_BROADCAST(op, type, rows, ROW)                                                     \
  TENSTILE_BROADCAST(op, type, cols, COL)                                                     \
  TENSTILE_BROADCAST(op, type, scalar, SCALAR)

namespace ckernel {

TENSTILE_OP(add, ELWADD)
TENSTILE_OP(sub, ELWSUB)
TENSTILE_OP(mul, ELWMUL)

}  // namespace ckernel
