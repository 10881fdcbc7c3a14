// Checks what readers and writers do to L1 through pointers.
//
// They are compiled with -fsanitize=thread but not linked to its library, so the compiler's call before each
// load and store comes here. That catches what a transfer is still busy with, and what is out of bounds.
#include <cstring>

#include "emulator/core.h"

using namespace tenstile::emulator;

namespace {

// A kernel's stack and constants lie above 4 GiB.
bool is_l1(const void* pointer) {
  return running_kernel && reinterpret_cast<uintptr_t>(pointer) <= UINT32_MAX;
}

uint32_t aligned_address(const char* access, const void* pointer, uint32_t alignment) {
  const auto address = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(pointer));
  if (address % alignment != 0)
    fault({access, " is misaligned, at ", running_kernel->core.describe(address)});
  return address;
}

void check_load(const void* pointer, size_t bytes, uint32_t alignment) {
  if (!is_l1(pointer) || bytes == 0) return;
  running_kernel->core.readable("a load", aligned_address("a load", pointer, alignment), bytes);
}

void check_store(const void* pointer, size_t bytes, uint32_t alignment) {
  if (!is_l1(pointer) || bytes == 0) return;
  const uint32_t address = aligned_address("a store", pointer, alignment);
  running_kernel->core.writable("a store", address, bytes);
  running_kernel->core.check_arrived("a store", address, bytes);
}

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

void __tsan_read_range(void* pointer, size_t bytes) { check_load(pointer, bytes, 1); }
void __tsan_write_range(void* pointer, size_t bytes) { check_store(pointer, bytes, 1); }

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
void __tsan_func_exit() {}
}
// NOLINTEND(bugprone-reserved-identifier)
