// The driver contract, on one chip of TT-Metalium.
#pragma once

#include <memory>
#include <tt-metalium/distributed.hpp>
#include <unordered_map>

#include "metalium/workload.h"
#include "worker/driver.h"

namespace tenstile::metalium {

class Driver : public worker::Driver {
 public:
  explicit Driver(std::shared_ptr<mesh::MeshDevice> chip);

  worker::ChipInfo info() const override { return info_; }
  uint32_t allocate(worker::BufferId id, const worker::BufferLayout& layout) override;
  void free(worker::BufferId id) override;
  void write(worker::BufferId id, std::span<const std::byte> bytes) override;
  void read(worker::BufferId id, std::span<std::byte> into) override;
  void build(worker::ProgramId id, const worker::Program& plan) override;
  void launch(const worker::Launch& launch) override;
  std::unique_ptr<worker::Trace> record(const std::vector<worker::Launch>& launches) override;
  void wait() override;

 private:
  void check_fit(const worker::Program& plan) const;

  // First, so that it is destroyed last. That waits for the queue, and a board's last chip closes the board.
  std::shared_ptr<mesh::MeshDevice> chip_;
  worker::ChipInfo info_;
  std::unordered_map<worker::BufferId, std::shared_ptr<mesh::MeshBuffer>> buffers_;
  std::unordered_map<worker::ProgramId, Workload> workloads_;
};

}  // namespace tenstile::metalium
