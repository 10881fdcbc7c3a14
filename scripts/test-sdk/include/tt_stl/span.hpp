#pragma once

#include <span>

namespace ttsl {

template <typename T, std::size_t kExtent = std::dynamic_extent>
using Span = std::span<T, kExtent>;

}  // namespace ttsl
