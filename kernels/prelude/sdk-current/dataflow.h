// The data-movement API of today's TT-Metalium.
#pragma once

#include <cstdint>

#include "api/dataflow/dataflow_api.h"

namespace tenstile {

// A read from DRAM needs its two addresses to agree modulo this.
constexpr uint32_t kDramReadAlignment = NOC_DRAM_READ_ALIGNMENT_BYTES;

}  // namespace tenstile
