// Stores the whole of an output quantized. The packer is no use here: it rounds twice, and counts padding in.
#include "dataflow/operands.h"

void kernel_main() {
  using namespace tenstile;
  Arguments arguments;
  const Walk walk(arguments);
  const OperandList none(arguments);
  const View output(arguments, walk.axes());
  const Buffer& buffer = output.buffer;
  const auto quantize = buffer.packed_bits == 8 ? quantize_elements<8> : quantize_elements<4>;
  Tiles batch;
  for (batch.advance(walk); batch.size() > 0; batch.advance(walk)) {
    cb_wait_front(kOutput, batch.size());
    for (uint32_t i = 0; i < batch.size(); ++i) {
      const uint32_t tile = get_read_ptr(kOutput) + i * get_tile_size(kOutput);
      const uint32_t quantized = get_write_ptr(kWriterScratch) + i * buffer.page_bytes();
      quantize(tile, buffer.element_bytes, batch[i].extent, quantized);
      noc_async_write(quantized, output.window(batch[i]).quantized_page(), buffer.page_bytes());
    }
    noc_async_writes_flushed();
    cb_pop_front(kOutput, batch.size());
  }
  noc_async_write_barrier();
}
