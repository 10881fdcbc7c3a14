// Stores the output. It also reads the operands of whatever follows a head, since they share the output's
// walk.
#include "dataflow/operands.h"
#include "dataflow/storer.h"

namespace tenstile {

inline void store_batch(Storer& storer, const Access& output, const Batch& batch) {
  cb_wait_front(kOutput, batch.size());
  for (uint32_t i = 0; i < batch.size(); ++i) {
    storer.store(output, batch[i], get_read_ptr(kOutput) + i * kWideTileBytes);
  }
  storer.flush();
  cb_pop_front(kOutput, batch.size());
}

}  // namespace tenstile

void kernel_main() {
  using namespace tenstile;
  Arguments arguments;
  const Walk walk(arguments);
  const Access output(arguments, walk.axes());
  const Operands operands(arguments, walk.axes());
  Fetcher fetcher(get_write_ptr(kWriterScratch));
  Storer storer(get_write_ptr(kWriterScratch), fetcher);

  // The operands run one batch ahead, so that computing does not wait for storing.
  Batch ahead;
  Batch due;
  do {
    due = ahead;
    ahead.advance(walk);
    operands.feed(fetcher, ahead);
    if (due.size() > 0) store_batch(storer, output, due);
  } while (ahead.size() > 0);
  noc_async_write_barrier();
}
