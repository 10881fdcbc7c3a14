#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace tenstile::emulator {

// A kernel that lib/backends/tenstorrent/driver/emulator/compiler.ts has compiled into a shared library.
class Library {
 public:
  explicit Library(const std::string& path);

  void run() const { entry_(); }
  // Where its global and static variables are. Each core has values of its own for them.
  std::span<std::byte> variables() const { return variables_; }
  const std::vector<std::byte>& initial_values() const { return initial_values_; }

 private:
  std::unique_ptr<void, int (*)(void*)> handle_;
  void (*entry_)() = nullptr;
  std::span<std::byte> variables_;
  std::vector<std::byte> initial_values_;
};

}  // namespace tenstile::emulator
