// A kernel with no anchor.
#pragma once

#include "compute/tiles.h"

namespace tenstile {

template <typename Body>
void elementwise() {
  ckernel::compute_kernel_hw_startup(kOutput, kOutput);
  for (uint32_t tile = 0; tile < Walk::tiles(); ++tile) {
    acquire_dst();
    finish_with<Body>();
  }
}

}  // namespace tenstile
