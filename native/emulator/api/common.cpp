// Run-time arguments and circular buffers, for both kinds of kernel.
#include "api/compute/common.h"

#include <cstring>

#include "api/dataflow/dataflow_api.h"
#include "emulator/core.h"

using namespace tenstile::emulator;

namespace {

CircularBuffer& buffer_at(uint32_t index) { return running_kernel->core.buffer(index); }

uint32_t argument_address(const char* kind, int index, uint32_t first, uint32_t count) {
  if (static_cast<uint32_t>(index) >= count)
    fault({"reads ", kind, " argument ", index, ", but was given ", count});
  return running_kernel->core.argument_address(running_kernel->role, first + index);
}

}  // namespace

uint32_t get_arg_addr(int index) {
  return argument_address("run-time", index, 0, running_kernel->own_arguments);
}

uint32_t get_common_arg_addr(int index) {
  return argument_address("common", index, running_kernel->own_arguments, running_kernel->common_arguments);
}

uint8_t get_absolute_logical_x() { return running_kernel->core.column; }
uint8_t get_absolute_logical_y() { return running_kernel->core.row; }

void cb_reserve_back(int32_t buffer, int32_t tiles) { buffer_at(buffer).reserve(tiles); }
void cb_push_back(int32_t buffer, int32_t tiles) { buffer_at(buffer).push(tiles); }
void cb_wait_front(int32_t buffer, int32_t tiles) { buffer_at(buffer).wait(tiles); }
void cb_pop_front(int32_t buffer, int32_t tiles) { buffer_at(buffer).pop(tiles); }
uint32_t get_write_ptr(uint32_t buffer) { return buffer_at(buffer).write_address(); }
uint32_t get_read_ptr(uint32_t buffer) { return buffer_at(buffer).read_address(); }
int32_t get_tile_size(int32_t buffer) { return static_cast<int32_t>(buffer_at(buffer).tile_bytes()); }

DataFormat get_dataformat(int32_t buffer) {
  using enum DataFormat;
  return std::array{Float32, Float16_b, Int32, UInt32, UInt16, Bfp8_b, Bfp4_b}.at(
      static_cast<size_t>(buffer_at(buffer).format()));
}

namespace ckernel {

void cb_reserve_back(uint32_t buffer, uint32_t tiles) { buffer_at(buffer).reserve(tiles); }
void cb_push_back(uint32_t buffer, uint32_t tiles) { buffer_at(buffer).push(tiles); }
void cb_wait_front(uint32_t buffer, uint32_t tiles) { buffer_at(buffer).wait(tiles); }
void cb_pop_front(uint32_t buffer, uint32_t tiles) { buffer_at(buffer).pop(tiles); }

uint32_t read_tile_value(uint32_t buffer, uint32_t tile, uint32_t word) {
  uint32_t value = 0;
  const uint32_t address = buffer_at(buffer).awaited_tile(__func__, tile) + word * sizeof value;
  std::memcpy(&value, running_kernel->core.readable(__func__, address, sizeof value), sizeof value);
  return value;
}

}  // namespace ckernel
