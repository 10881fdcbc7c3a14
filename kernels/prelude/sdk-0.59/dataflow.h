// The data-movement API of TT-Metalium 0.59.
#pragma once

#include <cstdint>

#include "dataflow_api.h"

namespace tenstile {

// A read from DRAM needs its two addresses to agree modulo this.
constexpr uint32_t kDramReadAlignment = NOC_DRAM_READ_ALIGNMENT_BYTES;

}  // namespace tenstile
