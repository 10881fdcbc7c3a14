#include "metalium/workload.h"

#include <tt-metalium/circular_buffer_constants.h>

#include <algorithm>
#include <array>
#include <tt-metalium/experimental/program_preparation.hpp>
#include <tt-metalium/program.hpp>

namespace tenstile::metalium {
namespace {

tt::DataFormat data_format(worker::TileFormat format) {
  using enum tt::DataFormat;
  return std::array{Float32, Float16_b, Int32, UInt32, UInt16, Bfp8_b, Bfp4_b}.at(
      static_cast<size_t>(format));
}

metal::CircularBufferConfig buffer_config(const worker::CircularBuffer& buffer) {
  const uint32_t tile_bytes = worker::tile_bytes(buffer.format);
  const std::map<uint8_t, tt::DataFormat> formats{{buffer.index, data_format(buffer.format)}};
  return metal::CircularBufferConfig(buffer.tiles * tile_bytes, formats)
      .set_page_size(buffer.index, tile_bytes);
}

metal::ComputeConfig compute_config(const worker::Program& plan, const worker::ComputeKernel& kernel) {
  using Fidelity = decltype(metal::ComputeConfig::math_fidelity);
  using UnpackMode = decltype(metal::ComputeConfig::unpack_to_dest_mode)::value_type;
  constexpr std::array kFidelities{Fidelity::LoFi, Fidelity::HiFi2, Fidelity::HiFi3, Fidelity::HiFi4};
  metal::ComputeConfig config;
  config.math_fidelity = kFidelities.at(static_cast<size_t>(kernel.fidelity));
  config.fp32_dest_acc_en = kernel.dst32;
  config.dst_full_sync_en = kernel.full_sync;
  config.unpack_to_dest_mode.assign(NUM_CIRCULAR_BUFFERS, UnpackMode::Default);
  for (const worker::CircularBuffer& buffer : plan.circular_buffers) {
    if (buffer.unpack_to_dst) config.unpack_to_dest_mode.at(buffer.index) = UnpackMode::UnpackToDestFp32;
  }
  return config;
}

metal::DataMovementConfig movement_config(metal::DataMovementProcessor processor, metal::NOC noc) {
  metal::DataMovementConfig config;
  config.processor = processor;
  config.noc = noc;
  return config;
}

}  // namespace

std::string reason(const std::exception& error) {
  const std::string message = error.what();
  return message.substr(0, message.find("\nbacktrace:"));
}

Workload::Workload(mesh::MeshDevice& chip, const worker::Program& plan)
    : chip_(chip), cores_(plan.cores), circular_buffer_bytes_(plan.circular_buffer_bytes()) {
  metal::Program program = metal::CreateProgram();
  const metal::CoreRange cores({0, 0}, {cores_.columns - 1, cores_.rows - 1});
  for (const auto& buffer : plan.circular_buffers)
    metal::CreateCircularBuffer(program, cores, buffer_config(buffer));
  for (uint32_t count = 0; count < plan.semaphores; ++count) metal::CreateSemaphore(program, cores, 0);

  const auto add = [&](const std::string& source, const std::vector<uint32_t>& constants, auto config) {
    config.compile_args = constants;
    kernels_.push_back({metal::CreateKernelFromString(program, source, cores, config), std::nullopt});
  };
  const worker::CompileArguments& constants = plan.compile_arguments;
  add(plan.reader, constants.reader,
      movement_config(metal::DataMovementProcessor::RISCV_1, metal::NOC::NOC_0));
  add(plan.writer, constants.writer,
      movement_config(metal::DataMovementProcessor::RISCV_0, metal::NOC::NOC_1));
  if (plan.compute) add(plan.compute->source, constants.compute, compute_config(plan, *plan.compute));
  workload_.add_program(mesh::MeshCoordinateRange(chip.shape()), std::move(program));
}

void Workload::compile() { metal::experimental::program_preparation::prepare(chip_, workload_); }

void Workload::enqueue(const worker::Launch& launch) {
  if (refusal_) throw *refusal_;
  const bool is_first = !kernels_.front().counts;
  const std::array arguments{&launch.reader, &launch.writer, &launch.compute};
  try {
    for (size_t index = 0; index < kernels_.size(); ++index)
      set_arguments(kernels_[index], *arguments.at(index));
    if (is_first) compile();
  } catch (const std::runtime_error& error) {
    if (!is_first) throw;
    throw refusal_.emplace("COMPILE_FAILED", reason(error));
  }
  mesh::EnqueueMeshWorkload(chip_.mesh_command_queue(), workload_, false);
}

void Workload::set_arguments(Kernel& kernel, const worker::KernelArguments& arguments) {
  metal::Program& program = workload_.get_programs().begin()->second;
  const auto& [common, per_core] = arguments;
  const std::pair counts(common.size(), per_core.size());
  if (kernel.counts && counts != *kernel.counts)
    throw worker::DriverError("INVALID_ARGUMENT",
                              "A kernel must get as many run-time arguments at every launch");
  // The SDK lets common arguments be set once, and after that changed only in place.
  if (!common.empty() && !kernel.counts) metal::SetCommonRuntimeArgs(program, kernel.handle, common);
  if (!common.empty()) std::ranges::copy(common, metal::GetCommonRuntimeArgs(program, kernel.handle).data());
  kernel.counts = counts;

  const size_t share = per_core.size() / (cores_.columns * cores_.rows);
  for (size_t core = 0; core * share < per_core.size(); ++core) {
    const metal::CoreCoord place(core % cores_.columns, core / cores_.columns);
    const auto first = per_core.begin() + core * share;
    metal::SetRuntimeArgs(program, kernel.handle, place, std::vector(first, first + share));
  }
}

}  // namespace tenstile::metalium
