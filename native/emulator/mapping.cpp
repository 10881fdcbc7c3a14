#include "emulator/mapping.h"

#include <sys/mman.h>

#include "emulator/fault.h"

namespace tenstile::emulator {
namespace {

constexpr uintptr_t kLowStep = uintptr_t{1} << 28;
// Kernels may hold an address in an int.
constexpr uintptr_t kLowEnd = uintptr_t{1} << 31;

std::byte* map_near(std::byte* hint, size_t bytes) {
  void* start = mmap(hint, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start == MAP_FAILED ? nullptr : static_cast<std::byte*>(start);
}

std::byte* map_low(size_t bytes) {
  for (uintptr_t address = kLowStep; address + bytes <= kLowEnd; address += kLowStep) {
    std::byte* start = map_near(pointer_to(address), bytes);
    if (start == pointer_to(address)) return start;
    if (start) munmap(start, bytes);
  }
  return nullptr;
}

}  // namespace

Mapping::Mapping(size_t bytes, Place place)
    : data_(place == Place::Low ? map_low(bytes) : map_near(nullptr, bytes)), bytes_(bytes) {
  if (!data_)
    fail("OUT_OF_MEMORY", {"The emulator cannot map ", bytes, " bytes of the host's address space"});
}

Mapping::~Mapping() { munmap(data_, bytes_); }

}  // namespace tenstile::emulator
