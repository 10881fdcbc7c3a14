// Stores the output, along the walk that the arguments give.
#include "dataflow/output.h"

void kernel_main() {
  using namespace tenstile;
  if (Walk::tiles() == 0) return;
  Arguments arguments;
  const Walk walk(arguments);
  write_walk(arguments, walk);
}
