// A model of reduce_tile. Sums are products with the scaler on the matrix unit, but not in the SDK's order.
#include "api/compute/reduce.h"

#include <bit>

#include "emulator/api/operands.h"
#include "emulator/arithmetic/simd.h"
#include "emulator/device.h"

using namespace tenstile::emulator;
using ckernel::PoolType;
using ckernel::ReduceDim;

namespace {

constexpr const char* kCall = "reduce_tile";

// Where the result that an element goes into lies.
int result_at(ReduceDim axis, int row, int column) {
  return element_at(axis == ReduceDim::REDUCE_ROW ? row : 0, axis == ReduceDim::REDUCE_COL ? column : 0);
}

uint32_t scaler_in(const Tile& scalers) {
  for (const int row : {0, kFaceSide}) {
    for (int column = 0; column < kTileSide; column++) {
      if (scalers[element_at(row, column)] != scalers[0])
        fault({kCall, " is modelled only with one scaler throughout the first row of each face"});
    }
  }
  return scalers[0];
}

void add_sums(const ComputeUnit& unit, ReduceDim axis, const Tile& tile, uint32_t scaler, Tile& sums) {
  const auto add_product = [&](const Tile& left, const Tile& right, Tile& sum) {
    multiply_tiles(running_kernel->core.device.chip.chip, unit.options.fidelity, unit.options.dst32, left,
                   right, sum);
  };
  Tile scalers;
  scalers.fill(scaler);
  if (axis == ReduceDim::REDUCE_ROW) return add_product(tile, scalers, sums);
  if (axis == ReduceDim::REDUCE_COL) return add_product(scalers, tile, sums);
  Tile of_columns{};
  add_product(scalers, tile, of_columns);
  add_product(of_columns, scalers, sums);
}

void keep_largest(ReduceDim axis, const Tile& tile, Tile& largest) {
  for (int row = 0; row < kTileSide; row++) {
    for (int column = 0; column < kTileSide; column++) {
      const uint32_t bits = tile[element_at(row, column)];
      uint32_t& result = largest[result_at(axis, row, column)];
      if (std::bit_cast<float>(bits) > std::bit_cast<float>(result)) result = bits;
    }
  }
}

}  // namespace

Tile tenstile::emulator::results_of_reduction(const Tile& tile, ReduceDim axis) {
  Tile results{};
  for (int index = 0; index < kTileSide; index++) {
    const int at = result_at(axis, index, index);
    results[at] = tile[at];
  }
  return results;
}

namespace ckernel {

void start_reduction(PoolType type, ReduceDim axis) {
  ComputeUnit& unit = started_unit("reduce_init");
  unit.operation = Operation::Reduction;
  unit.reduction = {type, axis};
}

void reduce_into_dst(PoolType type, ReduceDim axis, uint32_t buffer, uint32_t scalers, uint32_t tile,
                     uint32_t scaler_tile, uint32_t dst_tile) {
  ComputeUnit& unit = unit_for(kCall, Operation::Reduction, buffer);
  if (unit.reduction != Reduction{type, axis})
    fault({kCall, " needs a reduce_init with its own template arguments"});
  // The sum of a row is a matmul, which takes its operands in the reverse order.
  const bool is_reversed = axis == ReduceDim::REDUCE_ROW && type != PoolType::MAX;
  Tile operand;
  Tile scaler_operand;
  unpack_to_source(kCall, is_reversed ? unit.source_b : unit.source_a, buffer, tile, operand);
  unpack_to_source(kCall, is_reversed ? unit.source_a : unit.source_b, scalers, scaler_tile, scaler_operand);
  const uint32_t scaler = scaler_in(scaler_operand);

  const bool is_fresh = unit.dst.is_fresh(dst_tile);
  Tile& result = unit.dst.tile(kCall, dst_tile, Dst::Fresh::Zero);
  if (type != PoolType::MAX) return add_sums(unit, axis, operand, scaler, result);
  if (scaler != kOne) fault({kCall, " of a maximum is modelled only with a scaler of 1"});
  if (is_fresh) result.fill(kSignBit | kInfinity);
  keep_largest(axis, operand, result);
}

void reduce_uninit(uint32_t) { started_unit(__func__).reduction.reset(); }

}  // namespace ckernel
