// The worker that drives TT-Metalium: `tenstile-metalium CHIPS [DEVICE_FILE...]`. The environment tells the
// SDK which board they are on, or what stands in for it.
#include <cstdlib>
#include <filesystem>
#include <numeric>

#include "metalium/driver.h"
#include "metalium/locks.h"
#include "worker/serve.h"

namespace tenstile::metalium {
namespace {

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value && *value;
}

// lib/backends/tenstorrent/sdk/find.ts names the marker.
void refuse_test_root() {
  const char* root = std::getenv("TT_METAL_RUNTIME_ROOT");
  if (root && !std::filesystem::exists(std::filesystem::path(root) / "NOT_FOR_CARDS")) return;
  throw worker::DriverError("UNSUPPORTED",
                            "A card needs a runtime root that was not changed for the simulator");
}

worker::Drivers open_board(int chips, const std::vector<std::string>& device_files) {
  if (is_set("TT_METAL_SIMULATOR") || is_set("TT_METAL_MOCK_CLUSTER_DESC_PATH")) {
    keep_locks_private();
  } else {
    for (const std::string& file : device_files) refuse_chip_in_use(file);
    refuse_test_root();
  }
  std::vector<int> ids(chips);
  std::iota(ids.begin(), ids.end(), 0);
  worker::Drivers drivers;
  for (const auto& [id, chip] : mesh::MeshDevice::create_unit_meshes(ids))
    drivers.push_back(std::make_unique<Driver>(chip));
  return drivers;
}

}  // namespace
}  // namespace tenstile::metalium

int main(int count, char** arguments) {
  const int chips = count > 1 ? std::atoi(arguments[1]) : 1;
  const std::vector<std::string> device_files(arguments + std::min(count, 2), arguments + count);
  return tenstile::worker::serve_board([&] { return tenstile::metalium::open_board(chips, device_files); });
}
