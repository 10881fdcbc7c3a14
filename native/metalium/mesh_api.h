// One chip, through the Mesh API of today's SDKs. device_api.h is the same class for SDK 0.59.
#pragma once

#include <memory>
#include <numeric>
#include <span>
#include <tt-metalium/allocator.hpp>
#include <tt-metalium/distributed.hpp>
#include <tt-metalium/host_api.hpp>
#include <tt-metalium/mesh_device.hpp>

namespace tenstile::metalium {

namespace metal = tt::tt_metal;
namespace mesh = tt::tt_metal::distributed;
using metal::CoreCoord;
using metal::CoreRange;

class Device {
 public:
  using Buffer = std::shared_ptr<mesh::MeshBuffer>;
  using Workload = mesh::MeshWorkload;

  static std::vector<std::unique_ptr<Device>> open_board(int chips) {
    std::vector<int> ids(chips);
    std::iota(ids.begin(), ids.end(), 0);
    std::vector<std::unique_ptr<Device>> devices;
    devices.reserve(chips);
    for (const auto& [id, chip] : mesh::MeshDevice::create_unit_meshes(ids))
      devices.push_back(std::make_unique<Device>(chip));
    return devices;
  }

  // These SDKs load ttsim themselves, and hide slow dispatch behind the same command queue.
  static void use_simulator(const std::string& /*library*/) {}

  explicit Device(std::shared_ptr<mesh::MeshDevice> chip) : chip_(std::move(chip)) {}

  const mesh::MeshDevice& chip() const { return *chip_; }
  CoreCoord noc_place(CoreCoord core) const { return chip_->worker_core_from_logical_core(core); }

  Buffer allocate(uint64_t page_bytes, uint64_t pages) {
    mesh::DeviceLocalBufferConfig layout;
    layout.page_size = page_bytes;
    layout.buffer_type = metal::BufferType::DRAM;
    return mesh::MeshBuffer::create(mesh::ReplicatedBufferConfig{page_bytes * pages}, layout, chip_.get());
  }

  void write(const Buffer& buffer, std::span<const std::byte> bytes) {
    chip_->mesh_command_queue().enqueue_write_mesh_buffer(buffer, bytes.data(), true);
  }

  void read(const Buffer& buffer, std::span<std::byte> into) {
    chip_->mesh_command_queue().enqueue_read_mesh_buffer(into.data(), buffer, true);
  }

  Workload adopt(metal::Program program) {
    Workload workload;
    workload.add_program(mesh::MeshCoordinateRange(chip_->shape()), std::move(program));
    return workload;
  }

  static metal::Program& program_of(Workload& workload) { return workload.get_programs().begin()->second; }

  // Compiling also fixes the layout of the run-time arguments, so it has to wait for the first launch.
  void compile(Workload& /*workload*/) {}

  void launch(Workload& workload) { mesh::EnqueueMeshWorkload(chip_->mesh_command_queue(), workload, false); }
  void wait() { mesh::Finish(chip_->mesh_command_queue()); }

 private:
  std::shared_ptr<mesh::MeshDevice> chip_;
};

}  // namespace tenstile::metalium
