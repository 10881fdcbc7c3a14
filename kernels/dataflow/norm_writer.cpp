// Before any output, gathers the two rounds of sums of a crew that has split one line.
#include "dataflow/crew.h"
#include "dataflow/output.h"

void kernel_main() {
  using namespace tenstile;
  if (Walk::tiles() == 0) return;
  Arguments arguments;
  const Walk walk(arguments);
  Crew crew(arguments);
  for (uint32_t round = 0; round < 2 && crew.size() > 1; ++round) crew.gather(1, walk.rows(), crew.size());
  write_walk(arguments, walk);
}
