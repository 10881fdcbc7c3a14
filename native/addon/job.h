#pragma once

#include <napi.h>

#include <functional>
#include <vector>

#include "addon/held.h"

namespace tenstile::addon {

// Does `work` off the event loop, and keeps `buffers` until it is done. The promise says how it went.
Napi::Value start_job(Napi::Env env, std::vector<Held> buffers, std::function<void()> work);

}  // namespace tenstile::addon
