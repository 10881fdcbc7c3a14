#pragma once

#include <cstdint>

#include "host/inline.h"

namespace tenstile::cpu {

// A span that is safe to use in a *.simd.cpp.
template <typename T>
struct List {
  const T* items;
  int64_t count;

  TENSTILE_INLINE const T* begin() const { return items; }
  TENSTILE_INLINE const T* end() const { return items + count; }
};

template <typename Array>
constexpr List<typename Array::value_type> list_of(const Array& array) {
  return {array.data(), static_cast<int64_t>(array.size())};
}

}  // namespace tenstile::cpu
