// Reads the terms of one part of a line, after the carries that a first launch left of the parts before it.
#include "dataflow/operands.h"

namespace tenstile {

enum PartArgument : uint32_t { kFirstCarry = kOwnArguments, kCarries };

// Each carry is a matrix of one tile.
inline void read_carries(const Buffer& carries) {
  const uint32_t count = core_argument(kCarries);
  if (count == 0) return;
  cb_reserve_back(kValues, count);
  for (uint32_t index = 0; index < count; ++index) {
    noc_async_read(carries.noc_address({core_argument(kFirstCarry) + index, 0, 0}),
                   get_write_ptr(kValues) + index * kWideTileBytes, kWideTileBytes);
  }
  noc_async_read_barrier();
  cb_push_back(kValues, count);
}

}  // namespace tenstile

void kernel_main() {
  using namespace tenstile;
  Arguments arguments;
  const Walk walk(arguments);
  read_carries(Access(arguments, walk.axes()).view.buffer);
  feed_walk(arguments, walk);
}
