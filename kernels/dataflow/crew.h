// Cores that work on one job, and write into each other's L1. They are neighbours in the order of the grid.
#pragma once

#include "common/walk.h"
#include "dataflow/l1.h"

namespace tenstile {

class Crew {
 public:
  // lib/backends/tenstorrent/lower/crews.ts writes these.
  explicit Crew(Arguments& arguments)
      : size_(arguments.next()),
        grid_columns_(arguments.next()),
        first_column_(arguments.skip(grid_columns_)),
        first_row_(arguments.skip(arguments.next())) {}

  uint32_t size() const { return size_; }
  uint32_t rank() const { return core_argument(kOwnArguments) % size_; }

  // Copies to the same place in each of the other members. It has arrived once the crew has met.
  [[gnu::noinline]] void send(uint32_t from, uint32_t to, uint32_t bytes) const {
    for (uint32_t member = 0; member < size_; ++member) {
      if (member != rank()) noc_async_write(from, in_member(member, to), bytes);
    }
  }

  // Waits until all have come this far. The semaphore only counts up: an early count of the next meeting also
  // shows that all have come to this one.
  [[gnu::noinline]] void meet() {
    noc_async_write_barrier();
    const uint32_t arrivals = get_semaphore(0);
    for (uint32_t member = 0; member < size_; ++member) {
      if (member != rank()) noc_semaphore_inc(in_member(member, arrivals), 1);
    }
    awaited_ += size_ - 1;
    noc_semaphore_wait_min(in_l1(arrivals), awaited_);
    noc_async_atomic_barrier();
  }

  // Takes some tiles from each member's kShared to the kGathered of the first `receivers`, in order of rank.
  // Nothing waits for room there, so all that a launch gathers must fit at once.
  [[gnu::noinline]] void gather(uint32_t tiles, uint32_t rows, uint32_t receivers) {
    const uint32_t bytes = rows > kFaceSide ? kWideTileBytes : kWideTileBytes / 2;
    cb_wait_front(kShared, tiles);
    cb_reserve_back(kGathered, size_ * tiles);
    const uint32_t from = get_read_ptr(kShared);
    const uint32_t to = get_write_ptr(kGathered) + rank() * tiles * kWideTileBytes;
    for (uint32_t member = 0; member < receivers; ++member) {
      for (uint32_t offset = 0; offset < tiles * kWideTileBytes; offset += kWideTileBytes)
        noc_async_write_one_packet(from + offset, in_member(member, to + offset), bytes);
    }
    meet();
    cb_pop_front(kShared, tiles);
    if (rank() < receivers) cb_push_back(kGathered, size_ * tiles);
  }

 private:
  [[gnu::noinline]] uint64_t in_member(uint32_t member, uint32_t address) const {
    const uint32_t core = core_argument(kOwnArguments) - rank() + member;
    return get_noc_addr(common_argument(first_column_ + core % grid_columns_),
                        common_argument(first_row_ + core / grid_columns_), address);
  }

  uint32_t size_;
  uint32_t grid_columns_;
  // Where the NoC's coordinates of the grid's columns and rows are, among the arguments.
  uint32_t first_column_;
  uint32_t first_row_;
  uint32_t awaited_ = 0;
};

}  // namespace tenstile
