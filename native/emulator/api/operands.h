// What the calls that feed the matrix unit have in common.
#pragma once

#include "emulator/core.h"

namespace tenstile::emulator {

// The unit, checked to be ready for an operation on a circular buffer.
ComputeUnit& unit_for(const char* call, Operation operation, uint32_t buffer);

void unpack_to_source(const char* call, UnpackerFormat unpacker, uint32_t buffer, uint32_t tile, Tile& into);

// The tile as the packer sees it during a reduction: zero but for the results.
Tile results_of_reduction(const Tile& tile, ckernel::ReduceDim axis);

}  // namespace tenstile::emulator
