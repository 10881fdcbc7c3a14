// The emulator's worker process: tenstile-emulator CHIP HOST_BYTES.
// lib/backends/tenstorrent/driver/emulator.ts starts it.
#include <string>

#include "emulator/device.h"
#include "worker/serve.h"

int main(int count, char** arguments) {
  using namespace tenstile::emulator;
  return tenstile::worker::serve([&]() -> std::unique_ptr<tenstile::worker::Driver> {
    const std::string chip = count == 3 ? arguments[1] : "";
    if (chip != "wormhole" && chip != "blackhole") {
      fail("INVALID_ARGUMENT", {"The emulator takes a chip, wormhole or blackhole, and a number of bytes"});
    }
    return std::make_unique<Device>(chip == "wormhole" ? kWormhole : kBlackhole, std::stoull(arguments[2]));
  });
}
