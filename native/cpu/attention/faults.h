#pragma once

#include <cstdint>

namespace tenstile::cpu {

// Throws OUT_OF_RANGE for an entry of a block table.
[[noreturn]] void reject_block(int64_t block, int64_t blocks);

}  // namespace tenstile::cpu
