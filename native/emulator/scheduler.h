#pragma once

#include <vector>

#include "emulator/core.h"

namespace tenstile::emulator {

// Runs the started kernels in a fixed order until all have ended. Faults once none of them can go on.
void run_to_completion(const std::vector<Core*>& cores);

}  // namespace tenstile::emulator
