// Waiting without going to sleep. A plan's kernels follow each other within microseconds, and a thread that
// has slept takes tens of them to wake.
#pragma once

#include <chrono>
#include <mutex>
#include <thread>

namespace tenstile::host {

inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Looks for a few times as long as waking would take, and says whether the condition came to hold. For most
// of that time it offers its core to others, since one of them may be what it waits for.
template <typename Condition>
bool linger_until(const Condition& holds) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kSpinning(30), kInAll(200);
  if (holds()) return true;
  const Clock::time_point start = Clock::now();
  for (Clock::duration spent{}; spent < kInAll; spent = Clock::now() - start) {
    spent < kSpinning ? relax() : std::this_thread::yield();
    if (holds()) return true;
  }
  return false;
}

// For a mutex that is only ever held for a moment.
inline std::unique_lock<std::mutex> lock_briefly(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  if (!linger_until([&] { return lock.try_lock(); })) lock.lock();
  return lock;
}

}  // namespace tenstile::host
