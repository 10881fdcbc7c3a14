// The locks by which the SDK's user-mode driver shares a machine's chips between processes.
#pragma once

#include <string>

namespace tenstile::metalium {

// Throws DEVICE_BUSY if another program is running on the chip. The SDK would wait for it, in silence.
void refuse_chip_in_use(const std::string& device_file);

// For a chip that is no card, and so is shared with nobody. The SDK would leave a new file in /dev/shm at
// each start.
void keep_locks_private();

}  // namespace tenstile::metalium
