#include "emulator/device.h"

#include <algorithm>
#include <bitset>

#include "emulator/scheduler.h"
#include "worker/resources.h"

namespace tenstile::emulator {
namespace {

using Counters = std::map<std::string, uint64_t>;

// No buffer starts at 0, so an address that was never set shows.
constexpr uint32_t kFirstAddress = 1024;

BankModel dram_of(const ChipModel& chip) {
  return {"DRAM", chip.dram_banks, kFirstAddress, chip.bank_bytes, chip.dram_alignment, false};
}

// Circular buffers take L1 from the bottom up, and buffers from the top down.
BankModel l1_of(const ChipModel& chip) {
  const uint32_t cores = chip.grid.columns * chip.grid.rows;
  return {"L1", cores, kFirstAddress, kFirstAddress + chip.l1_bytes, kL1Alignment, true};
}

// Like the SDK's, it holds on to addresses, whatever has become of their buffers.
class RecordedLaunches final : public worker::Trace {
 public:
  RecordedLaunches(Device& device, const std::vector<worker::Launch>& launches)
      : device_(device), launches_(launches) {}

  void replay() override {
    for (const worker::Launch& launch : launches_) worker::launch_named(device_, launch);
  }

 private:
  Device& device_;
  std::vector<worker::Launch> launches_;
};

void check_circular_buffers(const ChipModel& chip, const worker::Program& program) {
  std::bitset<kMostCircularBuffers> seen;
  uint64_t bytes = 0;
  for (const auto& [index, format, tiles, unpack_to_dst] : program.circular_buffers) {
    if (index >= seen.size())
      fault({"The program has a circular buffer ", index, ", but a core has ", seen.size()});
    if (seen[index]) fault({"The program has circular buffer ", index, " twice"});
    if (tiles == 0) fault({"The program's circular buffer ", index, " has no tiles"});
    seen[index] = true;
    bytes += uint64_t{tiles} * worker::tile_bytes(format);
    if (bytes <= chip.l1_bytes) continue;
    fault({"With circular buffer ", index, " the program needs ", bytes, " bytes of L1, but a core has ",
           chip.l1_bytes});
  }
}

void check_fit(const ChipModel& chip, const worker::Program& program) {
  const auto [columns, rows] = program.cores;
  if (columns == 0 || rows == 0 || columns > chip.grid.columns || rows > chip.grid.rows) {
    fault({"The program runs on ", columns, "x", rows, " cores, but the chip has ", chip.grid.columns, "x",
           chip.grid.rows});
  }
  if (program.semaphores > kMostSemaphores) {
    fault({"The program has ", program.semaphores, " semaphores, but a core has ", kMostSemaphores});
  }
  check_circular_buffers(chip, program);
}

// Adds a launch to the totals, and records how its work was spread.
void count(Counters& counters, const std::vector<Core*>& cores) {
  std::vector<Work> busy;
  for (const Core* core : cores) {
    if (core->work.noc_bytes > 0 || core->work.packed_tiles > 0) busy.push_back(core->work);
  }
  const auto add_up = [&](const char* name, uint64_t Work::* kind) {
    uint64_t& total = counters[name];
    for (const Core* core : cores) total += core->work.*kind;
  };
  const auto spread = [&](const std::string& name, uint64_t Work::* kind) {
    const auto [least, most] =
        busy.empty() ? std::ranges::minmax_result<Work>{} : std::ranges::minmax(busy, {}, kind);
    counters["least" + name] = least.*kind;
    counters["most" + name] = most.*kind;
  };
  add_up("dramReadBytes", &Work::dram_read_bytes);
  add_up("dramWrittenBytes", &Work::dram_written_bytes);
  add_up("l1ReadBytes", &Work::l1_read_bytes);
  add_up("l1WrittenBytes", &Work::l1_written_bytes);
  add_up("nocBytes", &Work::noc_bytes);
  add_up("reads", &Work::reads);
  add_up("readBarriers", &Work::read_barriers);
  add_up("tileProducts", &Work::tile_products);
  add_up("vectorInstructions", &Work::vector_instructions);
  counters["busyCores"] = busy.size();
  spread("PackedTiles", &Work::packed_tiles);
  spread("UnpackedBytes", &Work::unpacked_bytes);
  spread("Sweeps", &Work::sweeps);
  spread("TileProducts", &Work::tile_products);
  spread("VectorInstructions", &Work::vector_instructions);
  spread("NocBytes", &Work::noc_bytes);
  spread("DramReadBytes", &Work::dram_read_bytes);
}

}  // namespace

Device::Device(const ChipModel& chip, uint64_t host_bytes)
    : chip(chip),
      dram(dram_of(chip), host_bytes),
      l1(l1_of(chip), host_bytes),
      windows_(size_t{chip.grid.columns} * chip.grid.rows * kL1Window, Mapping::Place::Low),
      cores_(size_t{chip.grid.columns} * chip.grid.rows) {
  count(counters_, {});
}

worker::ChipInfo Device::info() const {
  std::vector<uint32_t> noc_rows;
  noc_rows.reserve(chip.grid.rows);
  for (uint32_t row = 0; row < chip.grid.rows; row++) noc_rows.push_back(chip.first_noc_row + row);
  return {.chip = chip.chip,
          .grid = chip.grid,
          .noc_columns = {chip.noc_columns.begin(), chip.noc_columns.begin() + chip.grid.columns},
          .noc_rows = noc_rows,
          .l1_bytes = chip.l1_bytes,
          .dram_bytes = uint64_t{chip.bank_bytes} * chip.dram_banks,
          .sdk_version = "0.81.1",
          .l1_banks = chip.grid.columns * chip.grid.rows,
          .cores_near_dram = {chip.cores_near_dram.begin(), chip.cores_near_dram.begin() + chip.dram_banks}};
}

void Device::build(worker::ProgramId id, const worker::Program& program) {
  check_fit(chip, program);
  const auto load = [&](const std::string& path) { libraries_.try_emplace(path, path); };
  load(program.reader);
  load(program.writer);
  if (program.compute) load(program.compute->source);
  programs_[id] = program;
}

void Device::launch(const worker::Launch& launch) {
  const worker::Program& program = programs_.at(launch.program);
  worker::check_clear_of_buffers(program.circular_buffer_bytes(), l1.room_below());
  launched_.clear();
  for (uint32_t row = 0; row < program.cores.rows; row++) {
    for (uint32_t column = 0; column < program.cores.columns; column++) {
      launched_.emplace_back(&core_at(column, row))->reset(program);
    }
  }
  start_kernels(Role::Reader, program.reader, launch.reader);
  start_kernels(Role::Writer, program.writer, launch.writer);
  if (program.compute) start_kernels(Role::Compute, program.compute->source, launch.compute);
  dram.expect_outputs(launch.outputs);
  run_to_completion(launched_);
  dram.check_outputs_written();
  count(counters_, launched_);
}

std::unique_ptr<worker::Trace> Device::record(const std::vector<worker::Launch>& launches) {
  return std::make_unique<RecordedLaunches>(*this, launches);
}

std::map<std::string, uint64_t> Device::counters() const { return counters_; }

Core& Device::core_at(uint32_t column, uint32_t row) {
  const size_t index = size_t{row} * chip.grid.columns + column;
  const auto window = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(windows_.data()) + index * kL1Window);
  if (!cores_[index]) cores_[index] = std::make_unique<Core>(*this, column, row, window);
  return *cores_[index];
}

void Device::start_kernels(Role role, const std::string& path, const worker::KernelArguments& arguments) {
  const size_t share = arguments.per_core.size() / launched_.size();
  if (share + arguments.common.size() > kMostArguments) {
    fault({"The ", name_of(role), " kernel is given ", share + arguments.common.size(),
           " run-time arguments on each core, but can take ", kMostArguments});
  }
  const Library& library = libraries_.at(path);
  for (size_t index = 0; index < launched_.size(); index++) {
    const auto own = std::span(arguments.per_core).subspan(index * share, share);
    launched_[index]->kernels.at(static_cast<size_t>(role)).start(library, own, arguments.common);
  }
}

}  // namespace tenstile::emulator
