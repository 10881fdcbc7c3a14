// A program of the driver contract, as the SDK holds it.
#pragma once

#include <tt-metalium/distributed.hpp>
#include <tt-metalium/host_api.hpp>

#include "worker/driver.h"

namespace tenstile::metalium {

namespace metal = tt::tt_metal;
namespace mesh = tt::tt_metal::distributed;

// An error of the SDK, without the backtrace that it ends in.
std::string reason(const std::exception& error);

class Workload {
 public:
  Workload(mesh::MeshDevice& chip, const worker::Program& plan);

  // Also checks that the code fits. After it, the kernels can get no more arguments than they have.
  void compile();
  void enqueue(const worker::Launch& launch);
  uint64_t circular_buffer_bytes() const { return circular_buffer_bytes_; }

 private:
  struct Kernel {
    metal::KernelHandle handle;
    // How many common and per-core arguments its first launch had.
    std::optional<std::pair<size_t, size_t>> counts;
  };

  void set_arguments(Kernel& kernel, const worker::KernelArguments& arguments);

  mesh::MeshDevice& chip_;
  worker::Grid cores_;
  uint64_t circular_buffer_bytes_;
  mesh::MeshWorkload workload_;
  // The reader, the writer and, if there is one, the compute kernel.
  std::vector<Kernel> kernels_;
  // Set if the first launch found that the code and its arguments do not fit. That leaves it half laid out.
  std::optional<worker::DriverError> refusal_;
};

}  // namespace tenstile::metalium
