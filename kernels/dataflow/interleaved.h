// Where a buffer's pages are: dealt in turn to the banks of DRAM, or to the cores' L1.
#pragma once

#include "api/dataflow/dataflow_api.h"

namespace tenstile {

struct Interleaved {
  uint32_t address;
  uint32_t page_bytes;
  bool is_in_l1;

  template <bool kDram>
  InterleavedAddrGen<kDram> banks() const {
    return {.bank_base_address = address, .page_size = page_bytes};
  }

  uint64_t noc_address(uint32_t page, uint32_t offset) const {
    return is_in_l1 ? banks<false>().get_noc_addr(page, offset) : banks<true>().get_noc_addr(page, offset);
  }
};

}  // namespace tenstile
