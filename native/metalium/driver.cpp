#include "metalium/driver.h"

#include <tt-metalium/allocator.hpp>

namespace tenstile::metalium {

using std::to_string;
using worker::DriverError;

worker::ChipInfo Driver::info() const {
  const auto& allocator = *chip_->allocator();
  const metal::CoreCoord grid = chip_->compute_with_storage_grid_size();
  worker::ChipInfo info;
  info.chip = chip_->arch() == tt::ARCH::BLACKHOLE ? worker::Chip::Blackhole : worker::Chip::Wormhole;
  info.grid = {static_cast<uint32_t>(grid.x), static_cast<uint32_t>(grid.y)};
  for (size_t x = 0; x < grid.x; ++x)
    info.noc_columns.push_back(chip_->worker_core_from_logical_core({x, 0}).x);
  for (size_t y = 0; y < grid.y; ++y) info.noc_rows.push_back(chip_->worker_core_from_logical_core({0, y}).y);
  info.l1_bytes = chip_->l1_size_per_core() - allocator.get_base_allocator_addr(metal::HalMemType::L1);
  info.dram_bytes =
      allocator.get_num_banks(metal::BufferType::DRAM) * allocator.get_bank_size(metal::BufferType::DRAM);
  info.sdk_version = TENSTILE_SDK_VERSION;
  return info;
}

uint32_t Driver::allocate(worker::BufferId id, uint32_t page_bytes, uint32_t pages) {
  const uint64_t bytes = uint64_t{page_bytes} * pages;
  mesh::DeviceLocalBufferConfig layout;
  layout.page_size = page_bytes;
  layout.buffer_type = metal::BufferType::DRAM;
  try {
    auto buffer = mesh::MeshBuffer::create(mesh::ReplicatedBufferConfig{bytes}, layout, chip_.get());
    return buffers_.emplace(id, std::move(buffer)).first->second->address();
  } catch (const std::runtime_error& error) {
    throw DriverError("OUT_OF_MEMORY", "Cannot allocate " + to_string(bytes) + " bytes of the device's " +
                                           to_string(info().dram_bytes) + ": " + reason(error));
  }
}

void Driver::free(worker::BufferId id) { buffers_.erase(id); }

void Driver::write(worker::BufferId id, std::span<const std::byte> bytes) {
  chip_->mesh_command_queue().enqueue_write_mesh_buffer(buffers_.at(id), bytes.data(), true);
}

void Driver::read(worker::BufferId id, std::span<std::byte> into) {
  chip_->mesh_command_queue().enqueue_read_mesh_buffer(into.data(), buffers_.at(id), true);
}

void Driver::build(worker::ProgramId id, const worker::Program& plan) {
  check_fit(plan);
  try {
    // Compiling fixes the layout of the run-time arguments, which only the first launch tells. So a twin is
    // compiled, and that launch finds its kernels in the SDK's cache.
    Workload(*chip_, plan).compile();
    workloads_.try_emplace(id, *chip_, plan);
  } catch (const std::runtime_error& error) {
    throw DriverError("COMPILE_FAILED", reason(error));
  }
}

void Driver::launch(worker::ProgramId id, const worker::Launch& launch) {
  try {
    workloads_.at(id).enqueue(launch);
  } catch (const std::runtime_error& error) {
    // A first launch puts the program's code in DRAM. If that fails, nothing has been sent to the chip.
    if (reason(error).find("Out of Memory") == std::string::npos) throw;
    throw DriverError("OUT_OF_MEMORY", "The device's " + to_string(info().dram_bytes) +
                                           " bytes have no room for a program's code: " + reason(error));
  }
}

void Driver::wait() { mesh::Finish(chip_->mesh_command_queue()); }

// The SDK finds these faults only at launch, when it is too late to carry on.
void Driver::check_fit(const worker::Program& plan) const {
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
    throw DriverError("OUT_OF_MEMORY", "Circular buffers of " + to_string(bytes) + " bytes do not fit the " +
                                           to_string(chip.l1_bytes) + " bytes of L1");
  }
}

}  // namespace tenstile::metalium
