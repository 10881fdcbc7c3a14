// The worker that drives TT-Metalium: `tenstile-metalium CHIPS`. The environment says which board they are
// on, or which simulator stands in for it.
#include <cstdlib>
#include <filesystem>
#include <numeric>

#include "metalium/driver.h"
#include "worker/serve.h"

namespace tenstile::metalium {
namespace {

// lib/sdk/find.ts names the marker.
void refuse_test_root_on_card() {
  if (std::getenv("TT_METAL_SIMULATOR") || std::getenv("TT_METAL_MOCK_CLUSTER_DESC_PATH")) return;
  const char* root = std::getenv("TT_METAL_RUNTIME_ROOT");
  if (root && !std::filesystem::exists(std::filesystem::path(root) / "NOT_FOR_CARDS")) return;
  throw worker::DriverError("UNSUPPORTED",
                            "A card needs a runtime root that was not changed for the simulator");
}

worker::Drivers open_board(int chips) {
  refuse_test_root_on_card();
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
  return tenstile::worker::serve_board([=] { return tenstile::metalium::open_board(chips); });
}
