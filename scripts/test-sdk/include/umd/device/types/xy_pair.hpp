#pragma once

#include <compare>
#include <functional>
#include <string>

namespace tt {

struct xy_pair {
  constexpr xy_pair() = default;
  constexpr xy_pair(size_t x, size_t y) : x(x), y(y) {}
  auto operator<=>(const xy_pair&) const = default;
  std::string str() const;

  size_t x = 0;
  size_t y = 0;
};

}  // namespace tt

using tt_xy_pair = tt::xy_pair;

template <>
struct std::hash<tt::xy_pair> {
  size_t operator()(const tt::xy_pair& place) const { return place.x << 16 ^ place.y; }
};
