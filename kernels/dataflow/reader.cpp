// Reads the operands of an elementwise expression, along the walk that the arguments give.
#include "dataflow/operands.h"

void kernel_main() {
  using namespace tenstile;
  Arguments arguments;
  const Walk walk(arguments);
  feed_walk(arguments, walk);
}
