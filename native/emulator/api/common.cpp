// Run-time arguments and circular buffers, for both kinds of kernel.
#include "compute_kernel_api/common.h"

#include "dataflow_api.h"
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

LocalCBInterface get_local_cb_interface(uint32_t buffer) {
  return {buffer_at(buffer).tile_bytes() / kL1Alignment, buffer_at(buffer).read_address() / kL1Alignment};
}

namespace ckernel {

void cb_reserve_back(uint32_t buffer, uint32_t tiles) { buffer_at(buffer).reserve(tiles); }
void cb_push_back(uint32_t buffer, uint32_t tiles) { buffer_at(buffer).push(tiles); }
void cb_wait_front(uint32_t buffer, uint32_t tiles) { buffer_at(buffer).wait(tiles); }
void cb_pop_front(uint32_t buffer, uint32_t tiles) { buffer_at(buffer).pop(tiles); }

void mailbox_write(uint8_t to_thread, uint32_t value) {
  if (to_thread == UnpackThreadId) fault({"mailbox_write to the unpack thread is not modelled"});
  running_kernel->core.compute.mail.push_back(value);
}

uint32_t mailbox_read(uint8_t from_thread) {
  std::vector<uint32_t>& mail = running_kernel->core.compute.mail;
  if (from_thread != UnpackThreadId) fault({"mailbox_read is only modelled from the unpack thread"});
  if (mail.empty()) fault({"mailbox_read would wait for ever: the unpack thread has written nothing"});
  const uint32_t value = mail.front();
  mail.erase(mail.begin());
  return value;
}

}  // namespace ckernel
