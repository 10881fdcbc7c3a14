// Lets one core read a panel for a whole row or column of cores.
#pragma once

#include "common/walk.h"
#include "dataflow/l1.h"

namespace tenstile {

// Both of its semaphores only ever count up, so no round can be taken for another.
class Channel {
 public:
  // A core's channels follow one another in its own arguments, and have two semaphores each.
  explicit Channel(uint32_t number)
      : arguments_(kOwnArguments + number * kArguments),
        ready_(get_semaphore(2 * number)),
        delivered_(get_semaphore(2 * number + 1)) {}

  bool sends() const { return argument(kSends) != 0; }

  // Starts a round: this core has room for the panel.
  void open() {
    ++round_;
    if (!sends()) noc_semaphore_inc(get_noc_addr(argument(kSenderX), argument(kSenderY), ready_), 1);
  }

  // Copies the sender's panel to the same address in each receiver.
  void send(uint32_t address, uint32_t bytes) {
    const uint32_t receivers = argument(kReceivers);
    if (receivers == 0) return;
    noc_semaphore_wait(in_l1(ready_), round_ * receivers);
    noc_async_write_multicast(address, in_receivers(address), bytes, receivers);
    noc_async_write_barrier();
    noc_semaphore_set(in_l1(delivered_), round_);
    noc_semaphore_set_multicast(delivered_, in_receivers(delivered_), receivers);
  }

  void receive() const { noc_semaphore_wait(in_l1(delivered_), round_); }

 private:
  enum Argument : uint32_t {
    kSends,
    kReceivers,
    kSenderX,
    kSenderY,
    kFirstX,
    kFirstY,
    kLastX,
    kLastY,
    kArguments
  };

  uint32_t argument(Argument index) const { return core_argument(arguments_ + index); }

  uint64_t in_receivers(uint32_t address) const {
    return get_noc_multicast_addr(argument(kFirstX), argument(kFirstY), argument(kLastX), argument(kLastY),
                                  address);
  }

  uint32_t arguments_;
  uint32_t ready_;
  uint32_t delivered_;
  uint32_t round_ = 0;
};

}  // namespace tenstile
