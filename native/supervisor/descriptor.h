#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace tenstile::supervisor {

// Passes on the result of a system call, or throws if it failed.
template <typename Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  // A new descriptor of the same file, numbered `lowest` or above.
  static Descriptor copy_of(int number, int lowest = 0) {
    return Descriptor(checked(fcntl(number, F_DUPFD_CLOEXEC, lowest), "fcntl"));
  }

  int get() const { return number_; }

 private:
  int number_ = -1;
};

}  // namespace tenstile::supervisor
