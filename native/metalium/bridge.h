#pragma once

#include <string>

namespace tenstile::metalium {

// SDK 0.59 expects its simulator behind a socket. This serves that socket from ttsim, on a thread of the
// worker, so neither side can outlive the other. Call it before the SDK opens its device.
void start_bridge(const std::string& ttsim_library);

}  // namespace tenstile::metalium
