// The ways to find a page of a buffer. Every buffer here is interleaved: over DRAM, or over the cores' L1.
#pragma once

#include "kernel_common.h"

uint64_t get_dram_noc_addr(uint32_t page, uint32_t page_size, uint32_t bank_base_address,
                           uint32_t offset = 0);
uint64_t get_l1_noc_addr(uint32_t page, uint32_t page_size, uint32_t bank_base_address, uint32_t offset = 0);

template <bool kDram>
struct InterleavedAddrGen {
  uint32_t bank_base_address;
  const uint32_t page_size;

  uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0) const {
    return (kDram ? get_dram_noc_addr : get_l1_noc_addr)(page, page_size, bank_base_address, offset);
  }
};

template <bool kDram>
struct InterleavedAddrGenFast {
  uint32_t bank_base_address;
  uint32_t page_size;
  DataFormat data_format;

  uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0) const {
    return InterleavedAddrGen<kDram>{bank_base_address, page_size}.get_noc_addr(page, offset);
  }
};

template <typename Pages, typename = decltype(Pages::bank_base_address)>
uint64_t get_noc_addr(uint32_t page, const Pages& pages, uint32_t offset = 0) {
  return pages.get_noc_addr(page, offset);
}

// Two compile-time arguments from `kFirst` on: the kind of buffer, and its page size.
template <size_t kFirst>
struct TensorAccessorArgs {
  static constexpr uint32_t kInterleavedInDram = 2;
  static_assert(get_compile_time_arg_val(kFirst) == kInterleavedInDram,
                "The compile-time arguments at this offset are not those of a tensor");

  static constexpr uint32_t get_aligned_page_size() { return get_compile_time_arg_val(kFirst + 1); }
  static constexpr uint32_t num_compile_time_args() { return 2; }
  static constexpr uint32_t next_compile_time_args_offset() { return kFirst + num_compile_time_args(); }
};

// The SDK's is a template too, so kernels must leave its arguments to be deduced.
template <typename Arguments>
struct TensorAccessor : InterleavedAddrGen<true> {
  TensorAccessor(Arguments /*arguments*/, uint32_t address,
                 uint32_t page_bytes = Arguments::get_aligned_page_size())
      : InterleavedAddrGen<true>{address, page_bytes} {}

  uint32_t get_aligned_page_size() const { return page_size; }
};
