#pragma once

#include <stdexcept>
#include <string>

namespace tenstile::host {

// Reaches JavaScript as a TenstileError. `code` is one of those in lib/support/errors.ts.
struct Error : std::runtime_error {
  Error(const char* code, const std::string& message) : std::runtime_error(message), code(code) {}
  const char* code;
};

}  // namespace tenstile::host
