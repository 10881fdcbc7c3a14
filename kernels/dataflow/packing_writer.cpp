// Stores the whole of an output as bfp8_b. The packer is no use here: it rounds twice, and counts padding in.
#include "dataflow/operands.h"

void kernel_main() {
  using namespace tenstile;
  Arguments arguments;
  const Walk walk(arguments);
  const View output(arguments, walk.axes());
  Batch batch;
  for (batch.advance(walk); batch.size() > 0; batch.advance(walk)) {
    cb_wait_front(kOutput, batch.size());
    for (uint32_t i = 0; i < batch.size(); ++i) {
      const uint32_t tile = get_read_ptr(kOutput) + i * kWideTileBytes;
      const uint32_t packed = get_write_ptr(kWriterScratch) + i * kPackedTileBytes;
      pack_elements(tile, output.buffer.element_bytes, batch[i].extent, packed);
      noc_async_write(packed, output.window(batch[i]).packed_page(), kPackedTileBytes);
    }
    noc_async_writes_flushed();
    cb_pop_front(kOutput, batch.size());
  }
  noc_async_write_barrier();
}
