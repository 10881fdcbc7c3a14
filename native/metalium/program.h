// Turns the driver contract's programs and arguments into the SDK's. This is the same in every SDK.
#pragma once

#include <tt-metalium/circular_buffer_constants.h>
#include <algorithm>
#include <array>
#include <tt-metalium/host_api.hpp>
#include <tt-metalium/program.hpp>

#include "metalium/device.h"
#include "worker/driver.h"

namespace tenstile::metalium {

using Defines = std::map<std::string, std::string>;

inline tt::DataFormat data_format(worker::TileFormat format) {
  using enum tt::DataFormat;
  return std::array{Float32, Float16_b, Int32, UInt32, Bfp8_b}.at(static_cast<size_t>(format));
}

inline metal::ComputeConfig compute_config(const worker::Program& program,
                                           const worker::ComputeKernel& kernel) {
  using Fidelity = decltype(metal::ComputeConfig::math_fidelity);
  using UnpackMode = decltype(metal::ComputeConfig::unpack_to_dest_mode)::value_type;
  constexpr std::array kFidelities{Fidelity::LoFi, Fidelity::HiFi2, Fidelity::HiFi3, Fidelity::HiFi4};
  metal::ComputeConfig config;
  config.math_fidelity = kFidelities.at(static_cast<size_t>(kernel.fidelity));
  config.fp32_dest_acc_en = kernel.dst32;
  config.dst_full_sync_en = kernel.full_sync;
  config.unpack_to_dest_mode.assign(NUM_CIRCULAR_BUFFERS, UnpackMode::Default);
  for (const worker::CircularBuffer& buffer : program.circular_buffers) {
    if (!buffer.unpack_to_dst) continue;
    config.unpack_to_dest_mode.at(buffer.index) = UnpackMode::UnpackToDestFp32;
    // The SDK's cache key has a kernel's defines but not this mode.
    config.defines["TENSTILE_UNPACKS_TO_DST_" + std::to_string(buffer.index)] = "1";
  }
  return config;
}

inline metal::DataMovementConfig movement_config(metal::DataMovementProcessor processor, metal::NOC noc) {
  metal::DataMovementConfig config;
  config.processor = processor;
  config.noc = noc;
  return config;
}

// One kernel of a program, and the run-time arguments that it has been given.
class Kernel {
 public:
  Kernel(metal::KernelHandle handle, worker::Grid cores) : handle_(handle), cores_(cores) {}

  void set_arguments(metal::Program& program, const worker::KernelArguments& arguments) {
    const auto& [common, per_core] = arguments;
    const std::pair counts(common.size(), per_core.size());
    if (counts_ && counts != *counts_) {
      throw worker::DriverError("INVALID_ARGUMENT",
                                "A kernel must get as many run-time arguments at every launch");
    }
    // The SDK lets common arguments be set once, and after that changed only in place.
    if (!common.empty() && !counts_) metal::SetCommonRuntimeArgs(program, handle_, common);
    if (!common.empty()) std::ranges::copy(common, metal::GetCommonRuntimeArgs(program, handle_).data());
    counts_ = counts;

    const size_t share = per_core.size() / (cores_.columns * cores_.rows);
    for (size_t core = 0; core * share < per_core.size(); ++core) {
      const CoreCoord place(core % cores_.columns, core / cores_.columns);
      const auto first = per_core.begin() + core * share;
      metal::SetRuntimeArgs(program, handle_, place, std::vector(first, first + share));
    }
  }

 private:
  metal::KernelHandle handle_;
  worker::Grid cores_;
  std::optional<std::pair<size_t, size_t>> counts_;
};

// Fills `program`, and returns its reader, its writer and, if it has one, its compute kernel.
inline std::vector<Kernel> populate(metal::Program& program, const worker::Program& plan,
                                    const Defines& defines) {
  const CoreRange cores(CoreCoord(0, 0), CoreCoord(plan.cores.columns - 1, plan.cores.rows - 1));
  for (const worker::CircularBuffer& buffer : plan.circular_buffers) {
    const uint32_t tile_bytes = worker::tile_bytes(buffer.format);
    const std::map<uint8_t, tt::DataFormat> formats{{buffer.index, data_format(buffer.format)}};
    metal::CircularBufferConfig config(buffer.tiles * tile_bytes, formats);
    metal::CreateCircularBuffer(program, cores, config.set_page_size(buffer.index, tile_bytes));
  }
  for (uint32_t count = 0; count < plan.semaphores; ++count) metal::CreateSemaphore(program, cores, 0);

  std::vector<Kernel> kernels;
  const auto add = [&](const std::string& source, auto config) {
    config.defines.insert(defines.begin(), defines.end());
    kernels.emplace_back(metal::CreateKernelFromString(program, source, cores, config), plan.cores);
  };
  add(plan.reader, movement_config(metal::DataMovementProcessor::RISCV_1, metal::NOC::NOC_0));
  add(plan.writer, movement_config(metal::DataMovementProcessor::RISCV_0, metal::NOC::NOC_1));
  if (plan.compute) add(plan.compute->source, compute_config(plan, *plan.compute));
  return kernels;
}

}  // namespace tenstile::metalium
