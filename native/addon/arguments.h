#pragma once

#include <napi.h>

#include <cmath>
#include <cstdint>
#include <span>
#include <string>

#include "host/error.h"

namespace tenstile::addon {

inline constexpr int64_t kLargestExactInteger = int64_t{1} << 53;

inline int64_t to_integer(Napi::Value value, int64_t least = 0, int64_t most = kLargestExactInteger) {
  const double number = value.IsNumber() ? value.As<Napi::Number>().DoubleValue() : NAN;
  if (number >= static_cast<double>(least) && number <= static_cast<double>(most) &&
      number == std::trunc(number)) {
    return static_cast<int64_t>(number);
  }
  throw host::Error("INVALID_ARGUMENT",
                    "Expected an integer from " + std::to_string(least) + " to " + std::to_string(most));
}

// `kind` is that of a typed array of `Element`.
template <typename Element>
std::span<Element> to_elements(Napi::Value value, napi_typedarray_type kind, const char* complaint) {
  if (!value.IsTypedArray() || value.As<Napi::TypedArray>().TypedArrayType() != kind)
    throw host::Error("INVALID_ARGUMENT", complaint);
  auto elements = value.As<Napi::TypedArrayOf<Element>>();
  return {elements.Data(), elements.ElementLength()};
}

}  // namespace tenstile::addon
