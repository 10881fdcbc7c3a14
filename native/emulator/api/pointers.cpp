// Checks what readers and writers do to L1 through pointers.
//
// They are compiled with -fsanitize=thread but not linked to its library, so the compiler's call before each
// load and store comes here. That catches what a transfer is still busy with, and what is out of bounds.
#include <algorithm>
#include <cstring>

#include "emulator/core.h"

using namespace tenstile::emulator;

namespace {

enum class Access { Load, Store };

// Tiles start at multiples of this, so a block never spans two.
constexpr uint32_t kBlockBytes = 64;
constexpr uint32_t kBlocksRemembered = 256;

// Blocks in which any such access is known to be right, each with the epoch in which that was so.
template <Access kAccess>
std::array<uint64_t, kBlocksRemembered> cleared_blocks;

uint64_t stamp_of(uint32_t address) { return access_epoch << 26 | address / kBlockBytes; }

template <Access kAccess>
[[gnu::noinline]] void check_fully(uint32_t address, size_t bytes, uint32_t alignment) {
  if (bytes == 0) return;
  const char* const call = kAccess == Access::Load ? "a load" : "a store";
  Core& core = running_kernel->core;
  if (address % alignment != 0) fault({call, " is misaligned, at ", core.describe(address)});
  const auto length = static_cast<uint32_t>(std::min<size_t>(bytes, UINT32_MAX));
  core.readable(call, address, length);
  if (kAccess == Access::Store) core.writable(call, address, length);
  if (core.is_settled(address / kBlockBytes * kBlockBytes, kBlockBytes)) {
    cleared_blocks<kAccess>[address / kBlockBytes % kBlocksRemembered] = stamp_of(address);
  }
}

template <Access kAccess>
inline void check(const void* pointer, size_t bytes, uint32_t alignment) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  // A kernel's stack and constants lie above 4 GiB.
  if (address > UINT32_MAX) return;
  const bool cleared =
      cleared_blocks<kAccess>[address / kBlockBytes % kBlocksRemembered] == stamp_of(address);
  if (cleared && address % alignment == 0 && bytes <= kBlockBytes - address % kBlockBytes) return;
  check_fully<kAccess>(address, bytes, alignment);
}

constexpr auto check_load = check<Access::Load>;
constexpr auto check_store = check<Access::Store>;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler's names.
#define TENSTILE_CHECK_ACCESSES(bytes, alignment)                                     \
  void __tsan_read##bytes(void* pointer) { check_load(pointer, bytes, alignment); }   \
  void __tsan_write##bytes(void* pointer) { check_store(pointer, bytes, alignment); } \
  void __tsan_unaligned_read##bytes(void* pointer) { check_load(pointer, bytes, 1); } \
  void __tsan_unaligned_write##bytes(void* pointer) { check_store(pointer, bytes, 1); }

extern "C" {

TENSTILE_CHECK_ACCESSES(1, 1)
TENSTILE_CHECK_ACCESSES(2, 2)
TENSTILE_CHECK_ACCESSES(4, 4)
TENSTILE_CHECK_ACCESSES(8, 4)
TENSTILE_CHECK_ACCESSES(16, 4)

// In a sanitized build GCC declares these three itself, with other types, so they get their names this way.
void check_range_load(void* pointer, size_t bytes) asm("__tsan_read_range");
void check_range_store(void* pointer, size_t bytes) asm("__tsan_write_range");
void ignore_function_exit() asm("__tsan_func_exit");

void check_range_load(void* pointer, size_t bytes) { check_load(pointer, bytes, 1); }
void check_range_store(void* pointer, size_t bytes) { check_store(pointer, bytes, 1); }

// The linker sends a kernel's calls of the C library's three here.
void* __wrap_memset(void* to, int value, size_t bytes) {
  check_store(to, bytes, 1);
  return std::memset(to, value, bytes);
}

void* __wrap_memmove(void* to, const void* from, size_t bytes) {
  check_load(from, bytes, 1);
  check_store(to, bytes, 1);
  return std::memmove(to, from, bytes);
}

[[gnu::alias("__wrap_memmove")]] void* __wrap_memcpy(void* to, const void* from, size_t bytes);
[[gnu::alias("__wrap_memmove")]] void* __tsan_memcpy(void* to, const void* from, size_t bytes);
[[gnu::alias("__wrap_memmove")]] void* __tsan_memmove(void* to, const void* from, size_t bytes);
[[gnu::alias("__wrap_memset")]] void* __tsan_memset(void* to, int value, size_t bytes);

void __tsan_init() {}
void __tsan_func_entry(void*) {}
void ignore_function_exit() {}
}
// NOLINTEND(bugprone-reserved-identifier)
