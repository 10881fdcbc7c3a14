// Reads the panels of two stored matrices.
#include "dataflow/panels.h"

void kernel_main() { tenstile::read_panels<tenstile::Factor>(); }
