// One chip, through the API of SDK 0.59. mesh_api.h is the same class for later SDKs.
#pragma once

#include <numeric>
#include <span>
#include <tt-metalium/allocator.hpp>
#include <tt-metalium/device.hpp>
#include <tt-metalium/host_api.hpp>
#include <tt-metalium/persistent_kernel_cache.hpp>
#include <tt-metalium/tt_metal.hpp>

#include "metalium/bridge.h"

namespace tenstile::metalium {

namespace metal = tt::tt_metal;

class Device {
 public:
  using Buffer = std::shared_ptr<metal::Buffer>;
  using Workload = metal::Program;

  static std::vector<std::unique_ptr<Device>> open_board(int chips) {
    metal::detail::EnablePersistentKernelCache();
    std::vector<chip_id_t> ids(chips);
    std::iota(ids.begin(), ids.end(), 0);
    // The chips of a board close together, when the last of them is dropped.
    const std::shared_ptr<Board> board(new Board(metal::detail::CreateDevices(ids)), [](Board* opened) {
      metal::detail::CloseDevices(*opened);
      delete opened;
    });
    std::vector<std::unique_ptr<Device>> devices;
    devices.reserve(chips);
    for (const chip_id_t id : ids)
      devices.push_back(std::make_unique<Device>(std::shared_ptr<metal::IDevice>(board, board->at(id))));
    return devices;
  }

  static void use_simulator(const std::string& library) {
    start_bridge(library);
    simulated_ = true;
  }

  explicit Device(std::shared_ptr<metal::IDevice> chip) : chip_(std::move(chip)) {}

  const metal::IDevice& chip() const { return *chip_; }

  CoreCoord noc_place(CoreCoord core) const {
    // For a simulated Wormhole the SDK gives physical places, which fail on NoC 1, in place of translated
    // ones.
    constexpr size_t kTranslatedOrigin = 18;
    if (!simulated_ || chip_->arch() != tt::ARCH::WORMHOLE_B0)
      return chip_->worker_core_from_logical_core(core);
    return {kTranslatedOrigin + core.x, kTranslatedOrigin + core.y};
  }

  Buffer allocate(uint64_t page_bytes, uint64_t pages) {
    return metal::CreateBuffer(
        metal::InterleavedBufferConfig{chip_.get(), page_bytes * pages, page_bytes, metal::BufferType::DRAM});
  }

  void write(const Buffer& buffer, std::span<const std::byte> bytes) {
    if (simulated_) {
      metal::detail::WriteToBuffer(
          *buffer,
          tt::stl::Span<const uint8_t>(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()));
    } else {
      metal::EnqueueWriteBuffer(chip_->command_queue(), buffer, static_cast<const void*>(bytes.data()), true);
    }
  }

  void read(const Buffer& buffer, std::span<std::byte> into) {
    if (simulated_) {
      metal::detail::ReadFromBuffer(*buffer, reinterpret_cast<uint8_t*>(into.data()));
    } else {
      metal::EnqueueReadBuffer(chip_->command_queue(), buffer, into.data(), true);
    }
  }

  Workload adopt(metal::Program program) { return program; }
  static metal::Program& program_of(Workload& workload) { return workload; }
  void compile(Workload& workload) { metal::detail::CompileProgram(chip_.get(), workload); }

  void launch(Workload& workload) {
    if (simulated_) {
      metal::detail::LaunchProgram(chip_.get(), workload);
    } else {
      metal::EnqueueProgram(chip_->command_queue(), workload, false);
    }
  }

  void wait() {
    if (!simulated_) metal::Finish(chip_->command_queue());
  }

 private:
  using Board = std::map<chip_id_t, metal::IDevice*>;

  // The simulator has only slow dispatch, where each call runs to its end and there is no command queue.
  static inline bool simulated_ = false;
  std::shared_ptr<metal::IDevice> chip_;
};

}  // namespace tenstile::metalium
