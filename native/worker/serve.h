#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "worker/channel.h"
#include "worker/driver.h"

namespace tenstile::worker {

// The main loop of a worker process: opens the device, then answers the addon until it hangs up.
// Returns the exit code. A call that is under way at the hangup is cut short.
int serve(const std::function<std::unique_ptr<Driver>()>& open);

using Drivers = std::vector<std::unique_ptr<Driver>>;

// The same, for the chips of a board. A board that is not closed may need a reset, so after a hangup, a
// signal to end or an unexpected error, the worker has `patience` to finish its call and destroy the drivers.
int serve_board(const std::function<Drivers()>& open, std::chrono::milliseconds patience = kTimeToClose);

}  // namespace tenstile::worker
