// The `noc_async_*` calls as an object, between a tensor's pages and a circular buffer.
#pragma once

#include "api/dataflow/dataflow_api.h"

class Noc {
 public:
  struct InTensor {
    uint32_t page_id = 0;
    uint32_t offset_bytes = 0;
  };
  struct InBuffer {
    uint32_t offset_bytes = 0;
  };

  template <typename Arguments, typename Buffer>
  void async_read(const TensorAccessor<Arguments>& tensor, const Buffer& buffer, uint32_t bytes,
                  InTensor from, InBuffer to) const {
    noc_async_read(tensor.get_noc_addr(from.page_id, from.offset_bytes),
                   buffer.get_write_ptr() + to.offset_bytes, bytes);
  }

  template <typename Buffer, typename Arguments>
  void async_write(const Buffer& buffer, const TensorAccessor<Arguments>& tensor, uint32_t bytes,
                   InBuffer from, InTensor to) const {
    noc_async_write(buffer.get_read_ptr() + from.offset_bytes,
                    tensor.get_noc_addr(to.page_id, to.offset_bytes), bytes);
  }

  void async_read_barrier() const { noc_async_read_barrier(); }
  void async_writes_flushed() const { noc_async_writes_flushed(); }
  void async_write_barrier() const { noc_async_write_barrier(); }
};
