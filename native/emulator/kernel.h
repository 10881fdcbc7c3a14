// One kernel on one core.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "emulator/circular_buffer.h"
#include "emulator/fiber.h"
#include "emulator/library.h"

namespace tenstile::emulator {

class Core;

enum class Role { Reader, Compute, Writer };

const char* name_of(Role role);

// What a suspended kernel needs in order to go on.
struct Wait {
  enum class Kind { Nothing, Space, Tiles, SemaphoreEqual, SemaphoreAtLeast };
  Kind kind = Kind::Nothing;
  uint32_t amount = 0;
  const CircularBuffer* buffer = nullptr;
  uint32_t semaphore = 0;  // Its address.

  bool is_over() const;
  std::string describe(const Core& core) const;
};

struct Transfer {
  uint32_t address;  // In the kernel's own L1.
  uint32_t bytes;
  const std::byte* source = nullptr;  // Of a read.
};

struct Kernel {
  Kernel(Core& core, Role role) : core(core), role(role) {}

  const char* role_name() const { return name_of(role); }
  std::string name() const;

  void start(const Library& code, std::span<const uint32_t> own, std::span<const uint32_t> common);
  bool finished() const { return !library || fiber.finished(); }
  // Runs it until it ends or has to wait. A fault comes out with the kernel's name.
  void resume();
  // For the kernel itself.
  void wait_for(const Wait& condition);
  void forget_reads();
  void forget_writes();

  Core& core;
  const Role role;
  const Library* library = nullptr;
  Fiber fiber;
  Wait wait;
  std::vector<std::byte> variables;
  uint32_t own_arguments = 0;
  uint32_t common_arguments = 0;
  std::vector<Transfer> reads;  // Their data arrives at the barrier.
  std::vector<Transfer>
      writes;  // Their data lands at once, but the source must stand until they are flushed.
  uint32_t unacknowledged_write = 0;  // The source address of the last one, if any.
  bool unacknowledged_atomic = false;
};

inline Kernel* running_kernel = nullptr;

}  // namespace tenstile::emulator
