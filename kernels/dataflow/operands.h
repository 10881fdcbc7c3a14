// Feeds an expression's operands to their circular buffers, several tiles to a barrier.
#pragma once

#include "dataflow/fetcher.h"

namespace tenstile {

// The next tiles of a walk. Circular buffers hold two batches and only the last is short, so none wraps.
class Batch {
 public:
  static constexpr uint32_t kTiles = 4;

  void advance(const Walk& walk) {
    for (size_ = 0; size_ < kTiles && next_ < Walk::tiles(); ++next_) {
      tiles_[size_] = walk[next_];
      if (!tiles_[size_].extent.empty()) ++size_;
    }
  }

  uint32_t size() const { return size_; }
  const Tile& operator[](uint32_t index) const { return tiles_[index]; }

 private:
  Tile tiles_[kTiles];
  uint32_t size_ = 0;
  uint32_t next_ = 0;
};

// These are the last of a kernel's arguments.
class Operands {
 public:
  Operands(Arguments& arguments, uint32_t axes)
      : axes_(axes), first_buffer_(arguments.next()), count_(arguments.next()), accesses_(arguments) {}

  void feed(Fetcher& fetcher, const Batch& batch) const {
    if (batch.size() == 0) return;
    for_each([&](const Access& access, uint32_t buffer) {
      cb_reserve_back(buffer, batch.size());
      for (uint32_t i = 0; i < batch.size(); ++i) fetcher.request(access, batch[i], slot(buffer, i));
    });
    fetcher.wait();
    for_each([&](const Access& access, uint32_t buffer) {
      for (uint32_t i = 0; i < batch.size(); ++i) Fetcher::complete(access, batch[i].extent, slot(buffer, i));
      cb_push_back(buffer, batch.size());
    });
  }

 private:
  static uint32_t slot(uint32_t buffer, uint32_t index) {
    return get_write_ptr(buffer) + index * kWideTileBytes;
  }

  template <typename Visit>
  void for_each(const Visit& visit) const {
    Arguments arguments = accesses_;
    for (uint32_t operand = 0; operand < count_; ++operand)
      visit(Access(arguments, axes_), first_buffer_ + operand);
  }

  uint32_t axes_;
  uint32_t first_buffer_;
  uint32_t count_;
  Arguments accesses_;
};

}  // namespace tenstile
