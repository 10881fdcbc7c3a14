#include "cpu/attention/faults.h"

#include "host/error.h"

namespace tenstile::cpu {

void reject_block(int64_t block, int64_t blocks) {
  throw host::Error("OUT_OF_RANGE", "attention: expected a block from 0 to " + std::to_string(blocks - 1) +
                                        ", received " + std::to_string(block));
}

}  // namespace tenstile::cpu
