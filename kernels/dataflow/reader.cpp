// Reads the operands of an elementwise expression, along the walk that the arguments give.
#include "dataflow/operands.h"

void kernel_main() {
  using namespace tenstile;
  Arguments arguments;
  const Walk walk(arguments);
  const Operands operands(arguments, walk.axes());
  Fetcher fetcher(get_write_ptr(kReaderScratch));
  Batch batch;
  for (batch.advance(walk); batch.size() > 0; batch.advance(walk)) operands.feed(fetcher, batch);
}
