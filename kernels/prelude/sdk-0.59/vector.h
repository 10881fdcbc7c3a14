// What differs in the SFPI of TT-Metalium 0.59, the language of the vector unit.
#pragma once

#ifdef TRISC_MATH
#include "sfpi.h"

namespace tenstile {

constexpr int kRawFormat = 4;  // Other formats flush denormals or convert from sign and magnitude.

// The 32 bits of each lane of `dst_reg[row]`, unchanged.
sfpi_inline sfpi::vInt load_bits(int row) {
  return __builtin_rvtt_sfpload(kRawFormat, sfpi::SFPLOAD_ADDR_MODE_NOINC, 2 * row);
}

sfpi_inline void store_bits(int row, sfpi::vInt bits) {
  __builtin_rvtt_sfpstore(bits.get(), kRawFormat, sfpi::SFPSTORE_ADDR_MODE_NOINC, 2 * row);
}

}  // namespace tenstile
#endif
