// The calls of a reader or a writer. Each uses its own NoC, so none takes the SDK's optional `noc`.
#pragma once

#include "api/tensor/tensor_accessor.h"
#include "kernel_common.h"

#define L1_ALIGNMENT 16
#define NOC_L1_READ_ALIGNMENT_BYTES 16
#define NOC_L1_WRITE_ALIGNMENT_BYTES 16
#define NOC_DRAM_WRITE_ALIGNMENT_BYTES 16

// The chip is only known, and compiled for, when a kernel names something that depends on it.
#if defined(ARCH_WORMHOLE)
#define NOC_DRAM_READ_ALIGNMENT_BYTES 32
#elif defined(ARCH_BLACKHOLE)
#define NOC_DRAM_READ_ALIGNMENT_BYTES 64
#endif

void cb_reserve_back(int32_t buffer, int32_t tiles);
void cb_push_back(int32_t buffer, int32_t tiles);
void cb_wait_front(int32_t buffer, int32_t tiles);
void cb_pop_front(int32_t buffer, int32_t tiles);
uint32_t get_write_ptr(uint32_t buffer);
uint32_t get_read_ptr(uint32_t buffer);
int32_t get_tile_size(int32_t buffer);
DataFormat get_dataformat(int32_t buffer);

uint64_t get_noc_addr(uint32_t address);
uint64_t get_noc_addr(uint32_t noc_x, uint32_t noc_y, uint32_t address);
uint64_t get_noc_multicast_addr(uint32_t start_x, uint32_t start_y, uint32_t end_x, uint32_t end_y,
                                uint32_t address);

void noc_async_read(uint64_t from, uint32_t to, uint32_t bytes);
void noc_async_write(uint32_t from, uint64_t to, uint32_t bytes);
void noc_async_read_one_packet(uint64_t from, uint32_t to, uint32_t bytes);
void noc_async_write_one_packet(uint32_t from, uint64_t to, uint32_t bytes);
void noc_async_write_multicast(uint32_t from, uint64_t to, uint32_t bytes, uint32_t destinations);
void noc_async_write_multicast_loopback_src(uint32_t from, uint64_t to, uint32_t bytes,
                                            uint32_t destinations);

template <typename Pages>
void noc_async_read_page(uint32_t page, const Pages& pages, uint32_t to, uint32_t offset = 0) {
  noc_async_read(pages.get_noc_addr(page, offset), to, pages.page_size);
}

template <typename Pages>
void noc_async_write_page(uint32_t page, const Pages& pages, uint32_t from, uint32_t bytes = 0,
                          uint32_t offset = 0) {
  noc_async_write(from, pages.get_noc_addr(page, offset), bytes > 0 ? bytes : pages.page_size);
}

template <typename Pages>
void noc_async_read_tile(uint32_t tile, const Pages& pages, uint32_t to, uint32_t offset = 0) {
  noc_async_read_page(tile, pages, to, offset);
}

template <typename Pages>
void noc_async_write_tile(uint32_t tile, const Pages& pages, uint32_t from) {
  noc_async_write_page(tile, pages, from);
}

void noc_async_read_barrier();
void noc_async_writes_flushed();
void noc_async_write_barrier();
void noc_async_atomic_barrier();
void noc_async_full_barrier();

uint32_t get_semaphore(uint32_t index);
void noc_semaphore_set(volatile uint32_t* semaphore, uint32_t value);
void noc_semaphore_wait(volatile uint32_t* semaphore, uint32_t value);
void noc_semaphore_wait_min(volatile uint32_t* semaphore, uint32_t value);
void noc_semaphore_inc(uint64_t semaphore, uint32_t increment);
void noc_semaphore_set_remote(uint32_t from, uint64_t to);
void noc_semaphore_set_multicast(uint32_t from, uint64_t to, uint32_t destinations);
void noc_semaphore_set_multicast_loopback_src(uint32_t from, uint64_t to, uint32_t destinations);

// Blackhole caches L1 reads; the emulator does not.
inline void invalidate_l1_cache() {}
