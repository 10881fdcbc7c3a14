#pragma once

#include <functional>
#include <memory>

#include "worker/driver.h"

namespace tenstile::worker {

// The main loop of a worker process: opens the device, then answers the addon until it hangs up.
// Returns the exit code.
int serve(const std::function<std::unique_ptr<Driver>()>& open);

using Drivers = std::vector<std::unique_ptr<Driver>>;

// The same, for a board whose chips must be opened by one process.
int serve_board(const std::function<Drivers()>& open);

}  // namespace tenstile::worker
