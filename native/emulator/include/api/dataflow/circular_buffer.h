// The `cb_*` calls as an object, in both kinds of kernel.
#pragma once

#ifdef TRISC_MATH
#include "api/compute/common.h"
#else
#include "api/dataflow/noc.h"
#endif

class CircularBuffer {
 public:
  explicit CircularBuffer(uint32_t index) : index_(index) {}

  uint32_t get_cb_id() const { return index_; }
  void reserve_back(int32_t tiles) { cb_reserve_back(index_, tiles); }
  void push_back(int32_t tiles) { cb_push_back(index_, tiles); }
  void wait_front(int32_t tiles) { cb_wait_front(index_, tiles); }
  void pop_front(int32_t tiles) { cb_pop_front(index_, tiles); }
#ifndef TRISC_MATH
  uint32_t get_tile_size() const { return ::get_tile_size(index_); }
  uint32_t get_write_ptr() const { return ::get_write_ptr(index_); }
  uint32_t get_read_ptr() const { return ::get_read_ptr(index_); }
#endif

 private:
  uint32_t index_;
};
