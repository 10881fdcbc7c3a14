// An emulated chip, as the worker drives it.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "emulator/core.h"
#include "emulator/dram.h"
#include "worker/driver.h"

namespace tenstile::emulator {

class Device final : public worker::Driver {
 public:
  Device(const ChipModel& chip, uint64_t host_bytes);

  worker::ChipInfo info() const override;
  uint32_t allocate(worker::BufferId id, uint32_t page_bytes, uint32_t pages) override {
    return dram.allocate(id, page_bytes, pages);
  }
  void free(worker::BufferId id) override { dram.free(id); }
  void write(worker::BufferId id, std::span<const std::byte> bytes) override { dram.write(id, bytes); }
  void read(worker::BufferId id, std::span<std::byte> into) override { dram.read(id, into); }
  // In place of each kernel's source the program has the path of its compiled library.
  void build(worker::ProgramId id, const worker::Program& program) override;
  void launch(worker::ProgramId id, const worker::Launch& launch) override;
  void wait() override {}
  std::map<std::string, uint64_t> counters() const override;

  // The cores of the running launch.
  const std::vector<Core*>& launched() const { return launched_; }

  const ChipModel& chip;
  Dram dram;

 private:
  Core& core_at(uint32_t column, uint32_t row);
  void start_kernels(Role role, const std::string& path, const worker::KernelArguments& arguments);

  Mapping l1_;
  std::vector<std::unique_ptr<Core>> cores_;  // Row by row; made when first used.
  std::vector<Core*> launched_;
  std::map<std::string, Library> libraries_;
  std::map<worker::ProgramId, worker::Program> programs_;
  std::map<std::string, uint64_t> counters_;
};

}  // namespace tenstile::emulator
