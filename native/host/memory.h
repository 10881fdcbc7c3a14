#pragma once

#include <cstddef>
#include <cstdint>

namespace tenstile::host {

inline constexpr int64_t kAlignment = 64;

// Memory on loan from the process's pool, aligned to kAlignment and holding anything. Fresh pages cost
// several times more than the arithmetic that fills them, so a block that is dropped is kept for the next of
// its size.
class Block {
 public:
  [[gnu::always_inline]] Block() = default;
  // Throws OUT_OF_MEMORY.
  // Scratch memory names the thread that is its `home`, and is reused only there, where it is in cache.
  explicit Block(int64_t bytes, int home = -1);
  Block(Block&& other) noexcept;
  Block& operator=(Block&& other) noexcept;
  ~Block();

  template <typename T = std::byte>
  [[gnu::always_inline]] T* data() const {
    return static_cast<T*>(data_);
  }

 private:
  void* data_ = nullptr;
  // Set if it is too small for the pool.
  void* own_ = nullptr;
  int64_t capacity_ = 0;
  int home_ = -1;
};

// Addresses whose pages take up memory only once they are written. What has been claimed counts as lent.
class Reservation {
 public:
  // Both throw OUT_OF_MEMORY.
  explicit Reservation(int64_t bytes);
  // In place of the last claim. A claim of nothing gives the pages back, and what they held is lost.
  void claim(int64_t bytes);

  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

  std::byte* data() const { return static_cast<std::byte*>(data_); }

 private:
  void* const data_;
  const int64_t bytes_;
  int64_t claimed_ = 0;
};

// For a mapping. Memory streams quicker from them, and they are quicker to fill.
void ask_for_huge_pages(void* data, int64_t bytes);

// Throws OUT_OF_MEMORY unless that many more bytes would fit in the machine.
void require_room(int64_t bytes);

// Gives the system back the blocks that have lain idle for two seconds. Using the pool does that too.
void release_stale_memory();
// The same for every idle block, however fresh.
void release_idle_memory();

struct MemoryUse {
  int64_t lent;
  int64_t idle;
};

MemoryUse memory_use();

}  // namespace tenstile::host
