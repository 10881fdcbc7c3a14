// A kernel with no head.
#pragma once

#include "compute/tiles.h"

namespace tenstile {

template <typename Body>
void elementwise() {
  start_compute(kOutput, kOutput);
  for (uint32_t tile = 0; tile < Walk::tiles(); ++tile) {
    acquire_dst();
    finish_with<Body>();
  }
}

}  // namespace tenstile
