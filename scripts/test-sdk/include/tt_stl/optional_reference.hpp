#pragma once

#include <optional>

namespace ttsl {

template <typename T>
class optional_reference {
 public:
  optional_reference() = default;
  optional_reference(std::nullopt_t) {}
  optional_reference(T& target) : target_(&target) {}

 private:
  T* target_ = nullptr;
};

}  // namespace ttsl
