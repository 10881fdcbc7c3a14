// The worker that drives TT-Metalium: `tenstile-metalium card CHIPS` or `tenstile-metalium simulator
// LIBRARY`.
#include <unistd.h>

#include <unordered_map>

#include "metalium/device.h"
#include "metalium/program.h"
#include "worker/serve.h"

namespace tenstile::metalium {
namespace {

using std::to_string;
using worker::DriverError;

// The SDK's messages end in a backtrace.
std::string reason(const std::exception& error) {
  const std::string message = error.what();
  return message.substr(0, message.find("\nbacktrace:"));
}

class MetaliumDriver : public worker::Driver {
 public:
  explicit MetaliumDriver(std::unique_ptr<Device> device) : device_(std::move(device)) {}

  worker::ChipInfo info() const override {
    const auto& chip = device_->chip();
    const auto& allocator = *chip.allocator();
    const CoreCoord grid = chip.compute_with_storage_grid_size();
    worker::ChipInfo info;
    info.chip = chip.arch() == tt::ARCH::BLACKHOLE ? worker::Chip::Blackhole : worker::Chip::Wormhole;
    info.grid = {static_cast<uint32_t>(grid.x), static_cast<uint32_t>(grid.y)};
    for (size_t x = 0; x < grid.x; ++x) info.noc_columns.push_back(device_->noc_place({x, 0}).x);
    for (size_t y = 0; y < grid.y; ++y) info.noc_rows.push_back(device_->noc_place({0, y}).y);
    info.l1_bytes = chip.l1_size_per_core() - allocator.get_base_allocator_addr(metal::HalMemType::L1);
    info.dram_bytes =
        allocator.get_num_banks(metal::BufferType::DRAM) * allocator.get_bank_size(metal::BufferType::DRAM);
    info.sdk_version = TENSTILE_SDK_VERSION;
    return info;
  }

  uint32_t allocate(worker::BufferId id, uint32_t page_bytes, uint32_t pages) override {
    try {
      return buffers_.emplace(id, device_->allocate(page_bytes, pages)).first->second->address();
    } catch (const std::runtime_error& error) {
      throw DriverError("OUT_OF_MEMORY", "Cannot allocate " + to_string(uint64_t{page_bytes} * pages) +
                                             " bytes of the device's " + to_string(info().dram_bytes) + ": " +
                                             reason(error));
    }
  }

  void free(worker::BufferId id) override { buffers_.erase(id); }
  void write(worker::BufferId id, std::span<const std::byte> bytes) override {
    device_->write(buffers_.at(id), bytes);
  }
  void read(worker::BufferId id, std::span<std::byte> into) override { device_->read(buffers_.at(id), into); }

  void build(worker::ProgramId id, const worker::Program& plan) override {
    check_fit(plan);
    try {
      metal::Program program = metal::CreateProgram();
      auto kernels = populate(program, plan, defines_);
      // A program that fails stays here too, as the SDK's other compiler threads may still be using it.
      Built& built =
          programs_.emplace(id, Built{device_->adopt(std::move(program)), std::move(kernels)}).first->second;
      device_->compile(built.workload);
    } catch (const std::runtime_error& error) {
      // The SDK would wait for ever for a kernel that has failed before, so from now on all must look new.
      defines_["TENSTILE_AFTER_FAILURE"] = to_string(id);
      throw DriverError("COMPILE_FAILED", reason(error));
    }
  }

  void launch(worker::ProgramId id, const worker::Launch& launch) override {
    auto& [workload, kernels] = programs_.at(id);
    const std::array arguments{&launch.reader, &launch.writer, &launch.compute};
    for (size_t index = 0; index < kernels.size(); ++index) {
      kernels[index].set_arguments(Device::program_of(workload), *arguments.at(index));
    }
    try {
      device_->launch(workload);
    } catch (const std::runtime_error& error) {
      // Today's SDKs compile a program at its first launch.
      if (reason(error).find("build failed") == std::string::npos) throw;
      throw DriverError("COMPILE_FAILED", reason(error));
    }
  }

  void wait() override { device_->wait(); }

 private:
  struct Built {
    Device::Workload workload;
    std::vector<Kernel> kernels;
  };

  // The SDK finds these faults only at launch, when it is too late to carry on.
  void check_fit(const worker::Program& plan) const {
    const worker::ChipInfo chip = info();
    if (plan.cores.columns > chip.grid.columns || plan.cores.rows > chip.grid.rows) {
      throw DriverError("INVALID_ARGUMENT", "A program of " + to_string(plan.cores.columns) + "x" +
                                                to_string(plan.cores.rows) + " cores does not fit the grid");
    }
    uint64_t bytes = 0;
    for (const auto& buffer : plan.circular_buffers) {
      if (buffer.index >= NUM_CIRCULAR_BUFFERS)
        throw DriverError("INVALID_ARGUMENT", "There is no circular buffer " + to_string(buffer.index));
      bytes += uint64_t{buffer.tiles} * worker::tile_bytes(buffer.format);
    }
    if (bytes > chip.l1_bytes) {
      throw DriverError("OUT_OF_MEMORY", "Circular buffers of " + to_string(bytes) +
                                             " bytes do not fit the " + to_string(chip.l1_bytes) +
                                             " bytes of L1");
    }
  }

  std::unique_ptr<Device> device_;
  std::unordered_map<worker::BufferId, Device::Buffer> buffers_;
  std::unordered_map<worker::ProgramId, Built> programs_;
  static inline Defines defines_;  // The SDK's memory of kernels is the process's.
};

worker::Drivers open(const std::vector<std::string>& arguments) {
  const bool simulated = arguments.at(1) == "simulator";
  if (simulated) Device::use_simulator(arguments.at(2));
  worker::Drivers drivers;
  for (auto& device : Device::open_board(simulated ? 1 : std::stoi(arguments.at(2)))) {
    drivers.push_back(std::make_unique<MetaliumDriver>(std::move(device)));
  }
  return drivers;
}

}  // namespace
}  // namespace tenstile::metalium

int main(int count, char** arguments) {
  // The device is closed by then, and the SDK's static destructors would only race with the bridge's thread.
  _exit(tenstile::worker::serve_board(
      [&] { return tenstile::metalium::open({arguments, arguments + count}); }));
}
