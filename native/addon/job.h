#pragma once

#include <napi.h>

#include <functional>
#include <memory>

#include "addon/held.h"

namespace tenstile::addon {

// Does `work` off the event loop, and keeps `buffers` until it is done. The promise says how it went.
Napi::Value start_job(Napi::Env env, std::unique_ptr<Held> buffers, std::function<void()> work);

}  // namespace tenstile::addon
