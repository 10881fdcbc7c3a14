#include "metalium/locks.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <string_view>

#include "worker/driver.h"

namespace tenstile::metalium {
namespace {

// The kernel driver's LOCK_CTL call, set to test the lock that the SDK holds while it has a chip started.
struct LockTest {
  static constexpr auto kCall = _IO(0xFA, 8);
  static constexpr uint8_t kHeldByAnyone = 2;

  uint32_t answer_bytes = 4;
  uint32_t action = 2;
  std::array<uint8_t, 4> lock{20};
  std::array<uint8_t, 4> answer{};
};

std::atomic<bool> locks_are_private{false};

}  // namespace

void refuse_chip_in_use(const std::string& device_file) {
  // O_APPEND asks the kernel driver to leave the chip's power as it is.
  const int device = open(device_file.c_str(), O_RDWR | O_APPEND | O_NONBLOCK | O_CLOEXEC);
  if (device < 0) return;  // The SDK will say why.
  LockTest test;
  const bool in_use =
      ioctl(device, LockTest::kCall, &test) == 0 && (test.answer[0] & LockTest::kHeldByAnyone);
  close(device);
  if (in_use) throw worker::DriverError("DEVICE_BUSY", device_file + " is in use by another program");
}

void keep_locks_private() { locks_are_private = true; }

}  // namespace tenstile::metalium

// The SDK has no setting for its locks' files, so it calls this in place of the C library's function.
extern "C" int shm_open(const char* name, int flags, mode_t mode) {
  if (tenstile::metalium::locks_are_private && std::string_view(name).starts_with("TT_UMD_LOCK."))
    return memfd_create(name, MFD_CLOEXEC);
  static const auto original = reinterpret_cast<decltype(&shm_open)>(dlsym(RTLD_NEXT, "shm_open"));
  return original(name, flags, mode);
}
