#pragma once

#include <cstddef>
#include <cstdint>

namespace tenstile::emulator {

// Zeroed memory that costs nothing until it is touched.
class Mapping {
 public:
  enum class Place {
    Anywhere,
    Low,  // Where a 32-bit number can point, at a multiple of 256 MiB.
  };

  explicit Mapping(size_t bytes, Place place = Place::Anywhere);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::byte* data() const { return data_; }

 private:
  std::byte* data_ = nullptr;
  size_t bytes_;
};

inline std::byte* pointer_to(uintptr_t address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace tenstile::emulator
