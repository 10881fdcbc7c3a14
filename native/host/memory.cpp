#include "host/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <mutex>
#include <string>
#include <utility>

#include "host/error.h"
#include "host/linger.h"

namespace tenstile::host {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kHugePage = 2 << 20;
// A kernel takes several small blocks on each thread, and malloc serves those with no lock to share.
constexpr int64_t kSmallestPooled = 32 << 10;
constexpr int64_t kSmallestMapping = 64 << 10;
constexpr size_t kMostIdleBlocks = 512;
constexpr auto kLongestIdle = std::chrono::seconds(2);

// AddressSanitizer sees an overrun or a late use only in memory that comes from malloc and goes back to it.
#if defined(TENSTILE_SANITIZE)
constexpr bool kPooled = false;
#else
constexpr bool kPooled = true;
#endif

int64_t round_up(int64_t size, int64_t unit) { return (size + unit - 1) / unit * unit; }

// Eight sizes to each doubling.
int64_t capacity_for(int64_t bytes) {
  if (!kPooled) return std::max<int64_t>(bytes, 1);
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 8);
  return round_up(std::max<int64_t>(bytes, 1), std::max(step, kAlignment));
}

int64_t machine_memory() {
  int64_t least = static_cast<int64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (int64_t limit = 0; std::ifstream(path) >> limit) least = std::min(least, limit);
  }
  return least;
}

bool is_mapped(int64_t capacity) { return kPooled && capacity >= kSmallestMapping; }

void* map_pages(int64_t capacity) {
  const int64_t length = round_up(capacity, sysconf(_SC_PAGESIZE));
  const int64_t slack = capacity >= kHugePage ? kHugePage : 0;
  void* mapping = mmap(nullptr, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  if (slack == 0) return mapping;
  const auto before = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(mapping) % kHugePage);
  std::byte* aligned = static_cast<std::byte*>(mapping) + before;
  if (before > 0) munmap(mapping, before);
  munmap(aligned + length, slack - before);
  ask_for_huge_pages(aligned, length);
  return aligned;
}

void* take_from_system(int64_t capacity) {
  if (is_mapped(capacity)) return map_pages(capacity);
  void* data = nullptr;
  return posix_memalign(&data, kAlignment, capacity) == 0 ? data : nullptr;
}

void give_to_system(void* data, int64_t capacity) {
  if (is_mapped(capacity)) {
    munmap(data, capacity);
  } else {
    std::free(data);
  }
}

class Pool {
 public:
  // May raise `capacity` to that of a block that is at hand.
  void* lend(int64_t& capacity, int home) {
    const auto lock = lock_briefly(mutex_);
    void* data = reuse(capacity, home);
    if (data == nullptr) data = obtain(capacity);
    use_.lent += capacity;
    return data;
  }

  void release_stale() {
    const auto lock = lock_briefly(mutex_);
    trim(use_.idle);
  }

  void release_idle() {
    const auto lock = lock_briefly(mutex_);
    trim(0);
  }

  void take_back(void* data, int64_t capacity, int home) {
    const auto lock = lock_briefly(mutex_);
    use_.lent -= capacity;
    use_.idle += capacity;
    idle_.push_back({data, capacity, home, Clock::now()});
    trim(kPooled ? limit_ / 16 : 0);
  }

  void require_room(int64_t bytes) {
    const auto lock = lock_briefly(mutex_);
    if (bytes < 0 || bytes > limit_ - use_.lent) throw out_of_memory(bytes);
  }

  // For memory that is not the pool's own.
  void count(int64_t change) {
    const auto lock = lock_briefly(mutex_);
    use_.lent += change;
  }

  MemoryUse use() {
    const auto lock = lock_briefly(mutex_);
    return use_;
  }

 private:
  struct Idle {
    void* data;
    int64_t capacity;
    int home;
    Clock::time_point since;
  };

  // Takes the closest fit, and of those the newest, which is the likeliest to be in cache.
  void* reuse(int64_t& capacity, int home) {
    auto best = idle_.rend();
    int64_t too_large = capacity + capacity / 2 + 1;
    for (auto block = idle_.rbegin(); block != idle_.rend() && too_large > capacity; ++block) {
      if (block->home != home || block->capacity < capacity || block->capacity >= too_large) continue;
      best = block;
      too_large = block->capacity;
    }
    if (best == idle_.rend()) return nullptr;
    void* data = best->data;
    capacity = best->capacity;
    idle_.erase(std::next(best).base());
    use_.idle -= capacity;
    return data;
  }

  void* obtain(int64_t capacity) {
    trim(limit_ - use_.lent - capacity);
    if (void* data = take_from_system(capacity)) return data;
    trim(0);
    if (void* data = take_from_system(capacity)) return data;
    throw out_of_memory(capacity);
  }

  void trim(int64_t most_bytes) {
    const auto stale = Clock::now() - kLongestIdle;
    while (!idle_.empty() &&
           (use_.idle > most_bytes || idle_.size() > kMostIdleBlocks || idle_.front().since < stale)) {
      give_to_system(idle_.front().data, idle_.front().capacity);
      use_.idle -= idle_.front().capacity;
      idle_.pop_front();
    }
  }

  Error out_of_memory(int64_t bytes) const {
    return {"OUT_OF_MEMORY", "Cannot allocate " + std::to_string(bytes) +
                                 " bytes of host memory: tensors hold " + std::to_string(use_.lent) +
                                 " of the " + std::to_string(limit_) + " there are"};
  }

  const int64_t limit_ = machine_memory();
  std::mutex mutex_;
  std::deque<Idle> idle_;
  MemoryUse use_{};
};

// Never destroyed: a job may still be running when the process exits.
Pool& pool() {
  static auto* const instance = new Pool;
  return *instance;
}

}  // namespace

Block::Block(int64_t bytes, int home) : home_(home) {
  if (kPooled && bytes >= 0 && bytes < kSmallestPooled) {
    own_ = std::malloc(bytes + kAlignment);
    if (own_ == nullptr)
      throw Error("OUT_OF_MEMORY", "Cannot allocate " + std::to_string(bytes) + " bytes of host memory");
    data_ = static_cast<std::byte*>(own_) + -reinterpret_cast<uintptr_t>(own_) % kAlignment;
    return;
  }
  require_room(bytes);
  capacity_ = capacity_for(bytes);
  data_ = pool().lend(capacity_, home);
}

Block::Block(Block&& other) noexcept { *this = std::move(other); }

Block& Block::operator=(Block&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(own_, other.own_);
  std::swap(capacity_, other.capacity_);
  std::swap(home_, other.home_);
  return *this;
}

Block::~Block() {
  if (own_ != nullptr) {
    std::free(own_);
  } else if (data_ != nullptr) {
    pool().take_back(data_, capacity_, home_);
  }
}

Reservation::Reservation(int64_t bytes)
    : data_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
      bytes_(bytes) {
  if (data_ == MAP_FAILED)
    throw Error("OUT_OF_MEMORY", "Cannot reserve " + std::to_string(bytes) + " bytes of address space");
#if defined(MADV_NOHUGEPAGE)
  // Where huge pages are the default, each first write would take 2 MB.
  madvise(data_, bytes, MADV_NOHUGEPAGE);
#endif
}

void Reservation::claim(int64_t bytes) {
  if (bytes > claimed_) require_room(bytes - claimed_);
  if (bytes == 0) madvise(data_, bytes_, MADV_DONTNEED);
  pool().count(bytes - std::exchange(claimed_, bytes));
}

Reservation::~Reservation() {
  munmap(data_, bytes_);
  pool().count(-claimed_);
}

void ask_for_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] int64_t bytes) {
#if defined(MADV_HUGEPAGE)
  madvise(data, bytes, MADV_HUGEPAGE);
#endif
}

void require_room(int64_t bytes) { pool().require_room(bytes); }

void release_stale_memory() { pool().release_stale(); }

void release_idle_memory() {
  pool().release_idle();
#if defined(__GLIBC__)
  // Reading a vocabulary leaves tens of megabytes free in the middle of the heap.
  malloc_trim(0);
#endif
}

MemoryUse memory_use() { return pool().use(); }

}  // namespace tenstile::host
