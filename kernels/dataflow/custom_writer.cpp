// The writer of a custom kernel that has none. It stores this core's share of output i from circular buffer
// 16 + i.
#include <cstdint>

#include "api/dataflow/dataflow_api.h"

void kernel_main() {
  constexpr uint32_t kOutputs = get_compile_time_arg_val(0);
  const uint32_t count = get_arg_val<uint32_t>(kOutputs);
  const uint32_t first = get_arg_val<uint32_t>(kOutputs + 1);

  for (uint32_t tile = first; tile < first + count; tile++) {
    for (uint32_t output = 0; output < kOutputs; output++) {
      const uint32_t buffer = tt::CBIndex::c_16 + output;
      const uint32_t bytes = get_tile_size(buffer);
      const InterleavedAddrGen<true> pages{get_arg_val<uint32_t>(output), bytes};
      cb_wait_front(buffer, 1);
      noc_async_write(get_read_ptr(buffer), pages.get_noc_addr(tile), bytes);
      noc_async_writes_flushed();
      cb_pop_front(buffer, 1);
    }
  }
  noc_async_write_barrier();
}
