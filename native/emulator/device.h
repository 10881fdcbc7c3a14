// An emulated chip, as the worker drives it.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "emulator/banks.h"
#include "emulator/core.h"
#include "worker/driver.h"

namespace tenstile::emulator {

class Device final : public worker::Driver {
 public:
  Device(const ChipModel& chip, uint64_t host_bytes);

  worker::ChipInfo info() const override;
  uint32_t allocate(worker::BufferId id, const worker::BufferLayout& layout) override {
    return (layout.memory == worker::Memory::L1 ? l1 : dram).allocate(id, layout.page_bytes, layout.pages);
  }
  void free(worker::BufferId id) override { home_of(id).free(id); }
  void discard(worker::BufferId id) override { home_of(id).discard(id); }
  void write(worker::BufferId id, std::span<const std::byte> bytes) override { home_of(id).write(id, bytes); }
  void read(worker::BufferId id, std::span<std::byte> into) override { home_of(id).read(id, into); }
  // In place of each kernel's source the program has the path of its compiled library.
  void build(worker::ProgramId id, const worker::Program& program) override;
  void launch(const worker::Launch& launch) override;
  std::unique_ptr<worker::Trace> record(const std::vector<worker::Launch>& launches) override;
  void wait() override {}
  std::map<std::string, uint64_t> counters() const override;

  // The cores of the running launch.
  const std::vector<Core*>& launched() const { return launched_; }

  const ChipModel& chip;
  Banks dram;
  Banks l1;  // Apart from the windows, so its buffers can be reached only over the NoC.

 private:
  Banks& home_of(worker::BufferId id) { return l1.has(id) ? l1 : dram; }
  Core& core_at(uint32_t column, uint32_t row);
  void start_kernels(Role role, const std::string& path, const worker::KernelArguments& arguments);

  Mapping windows_;
  std::vector<std::unique_ptr<Core>> cores_;  // Row by row; made when first used.
  std::vector<Core*> launched_;
  std::map<std::string, Library> libraries_;
  std::map<worker::ProgramId, worker::Program> programs_;
  std::map<std::string, uint64_t> counters_;
};

}  // namespace tenstile::emulator
