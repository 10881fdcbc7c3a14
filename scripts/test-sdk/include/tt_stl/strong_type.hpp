#pragma once

#include <compare>
#include <functional>

namespace ttsl {

template <typename T, typename Tag>
class StrongType {
 public:
  using value_type = T;

  constexpr StrongType() = default;
  constexpr explicit StrongType(T value) : value_(value) {}
  constexpr const T& get() const { return value_; }
  constexpr const T& operator*() const { return value_; }
  auto operator<=>(const StrongType&) const = default;

 private:
  T value_{};
};

}  // namespace ttsl

template <typename T, typename Tag>
struct std::hash<ttsl::StrongType<T, Tag>> {
  size_t operator()(const ttsl::StrongType<T, Tag>& wrapped) const { return hash<T>()(*wrapped); }
};
