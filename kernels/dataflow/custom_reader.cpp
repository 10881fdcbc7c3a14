// The reader of a custom kernel that has none. It pushes this core's share of input i to circular buffer i.
#include <cstdint>

#include "api/dataflow/dataflow_api.h"

void kernel_main() {
  constexpr uint32_t kInputs = get_compile_time_arg_val(0);
  const uint32_t count = get_arg_val<uint32_t>(kInputs);
  const uint32_t first = get_arg_val<uint32_t>(kInputs + 1);

  for (uint32_t tile = first; tile < first + count; tile++) {
    for (uint32_t input = 0; input < kInputs; input++) {
      const uint32_t bytes = get_tile_size(input);
      const InterleavedAddrGen<true> pages{get_arg_val<uint32_t>(input), bytes};
      cb_reserve_back(input, 1);
      noc_async_read(pages.get_noc_addr(tile), get_write_ptr(input), bytes);
    }
    noc_async_read_barrier();
    for (uint32_t input = 0; input < kInputs; input++) cb_push_back(input, 1);
  }
}
