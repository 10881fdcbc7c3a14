#include "metalium/driver.h"

#include <algorithm>
#include <cstdio>
#include <tt-metalium/allocator.hpp>

namespace tenstile::metalium {
namespace {

using std::to_string;
using worker::DriverError;

// The SDK copies this much into its queue at once, so there is no need to wait for the chip.
constexpr size_t kLargestUnawaitedWrite = 64U << 10;

worker::ChipInfo describe(const mesh::MeshDevice& chip) {
  const auto& allocator = *chip.allocator();
  const metal::CoreCoord grid = chip.compute_with_storage_grid_size();
  worker::ChipInfo info;
  info.chip = chip.arch() == tt::ARCH::BLACKHOLE ? worker::Chip::Blackhole : worker::Chip::Wormhole;
  info.grid = {static_cast<uint32_t>(grid.x), static_cast<uint32_t>(grid.y)};
  for (size_t x = 0; x < grid.x; ++x)
    info.noc_columns.push_back(chip.worker_core_from_logical_core({x, 0}).x);
  for (size_t y = 0; y < grid.y; ++y) info.noc_rows.push_back(chip.worker_core_from_logical_core({0, y}).y);
  info.l1_bytes = chip.l1_size_per_core() - allocator.get_base_allocator_addr(metal::HalMemType::L1);
  const uint32_t dram_banks = allocator.get_num_banks(metal::BufferType::DRAM);
  info.dram_bytes = dram_banks * allocator.get_bank_size(metal::BufferType::DRAM);
  info.sdk_version = TENSTILE_SDK_VERSION;
  info.l1_banks = allocator.get_num_banks(metal::BufferType::L1);
  const auto nearest = chip.get_optimal_dram_bank_to_logical_worker_assignment(
      metal::NOC::NOC_0, mesh::MeshCoordinate::zero_coordinate(chip.shape().dims()));
  for (uint32_t bank = 0; bank < dram_banks; ++bank) {
    const metal::CoreCoord core = nearest.at(bank);
    info.cores_near_dram.push_back({static_cast<uint32_t>(core.x), static_cast<uint32_t>(core.y)});
  }
  return info;
}

// The SDK finds a clash only when it is too late to carry on, and in a replay not at all.
void check_l1(const mesh::MeshDevice& chip, uint64_t circular_buffer_bytes) {
  const auto lowest = chip.lowest_occupied_compute_l1_address();
  if (!lowest) return;
  const auto bottom = chip.allocator()->get_base_allocator_addr(metal::HalMemType::L1);
  worker::check_clear_of_buffers(circular_buffer_bytes, *lowest - bottom);
}

// Its commands are in an ordinary DRAM buffer. Nothing is allocated or freed while it is recorded, and it is
// replayed only when every address in it is a live buffer's, so later allocations are safe from it.
class Trace : public worker::Trace {
 public:
  Trace(mesh::MeshDevice& chip, uint64_t circular_buffer_bytes)
      : chip_(chip), circular_buffer_bytes_(circular_buffer_bytes), id_(chip.begin_mesh_trace(queue())) {}

  // A replay may still be reading the commands.
  ~Trace() override {
    try {
      mesh::Finish(queue());
      chip_.release_mesh_trace(id_);
    } catch (const std::exception& error) {
      // The chip has failed, which its next call reports. It must still be closed.
      std::fprintf(stderr, "%s\n", error.what());
    }
  }

  void end() { chip_.end_mesh_trace(queue(), id_); }

  void replay() override {
    check_l1(chip_, circular_buffer_bytes_);
    chip_.replay_mesh_trace(queue(), id_, false);
  }

 private:
  mesh::MeshCommandQueue& queue() { return chip_.mesh_command_queue(); }

  mesh::MeshDevice& chip_;
  uint64_t circular_buffer_bytes_;
  mesh::MeshTraceId id_;
};

bool is_out_of_memory(const std::runtime_error& error) {
  return reason(error).find("Out of Memory") != std::string::npos;
}

}  // namespace

Driver::Driver(std::shared_ptr<mesh::MeshDevice> chip) : chip_(std::move(chip)), info_(describe(*chip_)) {}

uint32_t Driver::allocate(worker::BufferId id, const worker::BufferLayout& layout) {
  const bool is_l1 = layout.memory == worker::Memory::L1;
  mesh::DeviceLocalBufferConfig config;
  config.page_size = layout.page_bytes;
  config.buffer_type = is_l1 ? metal::BufferType::L1 : metal::BufferType::DRAM;
  try {
    auto buffer = mesh::MeshBuffer::create(mesh::ReplicatedBufferConfig{layout.bytes()}, config, chip_.get());
    return buffers_.emplace(id, std::move(buffer)).first->second->address();
  } catch (const std::runtime_error& error) {
    throw DriverError("OUT_OF_MEMORY",
                      "Cannot allocate " + to_string(layout.bytes()) + " bytes of the device's " +
                          (is_l1 ? "L1" : to_string(info_.dram_bytes)) + ": " + reason(error));
  }
}

void Driver::free(worker::BufferId id) { buffers_.erase(id); }

void Driver::write(worker::BufferId id, std::span<const std::byte> bytes) {
  const bool waits = bytes.size() > kLargestUnawaitedWrite;
  chip_->mesh_command_queue().enqueue_write_mesh_buffer(buffers_.at(id), bytes.data(), waits);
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

void Driver::launch(const worker::Launch& launch) {
  Workload& workload = workloads_.at(launch.program);
  check_l1(*chip_, workload.circular_buffer_bytes());
  try {
    workload.enqueue(launch);
  } catch (const std::runtime_error& error) {
    // A first launch puts the program's code in DRAM. If that fails, nothing has been sent to the chip.
    if (!is_out_of_memory(error)) throw;
    throw DriverError("OUT_OF_MEMORY", "The device's " + to_string(info_.dram_bytes) +
                                           " bytes have no room for a program's code: " + reason(error));
  }
}

std::unique_ptr<worker::Trace> Driver::record(const std::vector<worker::Launch>& launches) {
  uint64_t largest = 0;
  for (const worker::Launch& launch : launches)
    largest = std::max(largest, workloads_.at(launch.program).circular_buffer_bytes());
  check_l1(*chip_, largest);
  auto trace = std::make_unique<Trace>(*chip_, largest);
  try {
    for (const worker::Launch& launch : launches) workloads_.at(launch.program).enqueue(launch);
  } catch (...) {
    // A queue that is left recording hangs the closing of its chip.
    trace->end();
    throw;
  }
  try {
    trace->end();
  } catch (const std::runtime_error& error) {
    if (!is_out_of_memory(error)) throw;
    return nullptr;
  }
  return trace;
}

void Driver::wait() { mesh::Finish(chip_->mesh_command_queue()); }

// The SDK finds these faults only at launch, when it is too late to carry on.
void Driver::check_fit(const worker::Program& plan) const {
  if (plan.cores.columns > info_.grid.columns || plan.cores.rows > info_.grid.rows) {
    throw DriverError("INVALID_ARGUMENT", "A program of " + to_string(plan.cores.columns) + "x" +
                                              to_string(plan.cores.rows) + " cores does not fit the grid");
  }
  for (const auto& buffer : plan.circular_buffers) {
    if (buffer.index >= NUM_CIRCULAR_BUFFERS)
      throw DriverError("INVALID_ARGUMENT", "There is no circular buffer " + to_string(buffer.index));
  }
  const uint64_t bytes = plan.circular_buffer_bytes();
  if (bytes > info_.l1_bytes) {
    throw DriverError("OUT_OF_MEMORY", "Circular buffers of " + to_string(bytes) + " bytes do not fit the " +
                                           to_string(info_.l1_bytes) + " bytes of L1");
  }
}

}  // namespace tenstile::metalium
