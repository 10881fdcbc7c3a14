#include "emulator/kernel.h"

#include <algorithm>
#include <cstring>

#include "emulator/core.h"

namespace tenstile::emulator {
namespace {

uint32_t value_at(uint32_t address) { return *reinterpret_cast<const uint32_t*>(pointer_to(address)); }

// What is left unfinished here would spoil the next program on a card.
void check_end(const Kernel& kernel) {
  const Core& core = kernel.core;
  if (!kernel.reads.empty()) core.check_arrived("the kernel's end", kernel.reads[0].address, 1);
  if (kernel.unacknowledged_write) {
    fault({"the kernel's end comes before the noc_async_write_barrier for the data at ",
           core.describe(kernel.unacknowledged_write)});
  }
  if (kernel.unacknowledged_atomic) {
    fault({"the kernel's end comes before the noc_async_atomic_barrier for its noc_semaphore_inc"});
  }
  if (kernel.role == Role::Compute) core.compute.dst.expect("the kernel's end", Dst::Phase::Released);
}

}  // namespace

const char* name_of(Role role) {
  static constexpr std::array kNames{"reader", "compute", "writer"};
  return kNames.at(static_cast<size_t>(role));
}

bool Wait::is_over() const {
  switch (kind) {
    case Kind::Space:
      return buffer->free_tiles() >= amount;
    case Kind::Tiles:
      return buffer->filled_tiles() >= amount;
    case Kind::SemaphoreEqual:
      return value_at(semaphore) == amount;
    case Kind::SemaphoreAtLeast:
      return value_at(semaphore) >= amount;
    default:
      return true;
  }
}

std::string Wait::describe(const Core& core) const {
  if (kind == Kind::Space)
    return join({"waits in cb_reserve_back for ", amount, " tiles of ", buffer->state()});
  if (kind == Kind::Tiles)
    return join({"waits in cb_wait_front for ", amount, " tiles of ", buffer->state()});
  return join({"waits for ", core.describe(semaphore), " to be ",
               kind == Kind::SemaphoreEqual ? "" : "at least ", amount, ", but it is ", value_at(semaphore)});
}

std::string Kernel::name() const { return join({core.name(), ", ", role_name(), " kernel"}); }

void Kernel::start(const Library& code, std::span<const uint32_t> own, std::span<const uint32_t> common) {
  // A launch that faulted leaves its transfers behind.
  forget_reads();
  forget_writes();
  unacknowledged_write = 0;
  unacknowledged_atomic = false;
  wait = {};
  library = &code;
  variables = code.initial_values();
  own_arguments = own.size();
  common_arguments = common.size();
  auto* arguments = reinterpret_cast<uint32_t*>(pointer_to(core.argument_address(role, 0)));
  std::copy(common.begin(), common.end(), std::copy(own.begin(), own.end(), arguments));
  fiber.start([] { running_kernel->library->run(); });
}

void Kernel::resume() {
  running_kernel = this;
  access_epoch++;
  const std::span<std::byte> shared = library->variables();
  std::copy(variables.begin(), variables.end(), shared.begin());
  try {
    fiber.resume();
    if (fiber.finished()) check_end(*this);
  } catch (const worker::DriverError& error) {
    fail(error.code.c_str(), {name(), ": ", error.what()});
  }
  std::copy(shared.begin(), shared.end(), variables.begin());
}

void Kernel::wait_for(const Wait& condition) {
  if (condition.is_over()) return;
  wait = condition;
  fiber.suspend();
}

void Kernel::forget_reads() {
  for (const Transfer& read : reads) core.arriving.remove(read.address, read.bytes);
  reads.clear();
}

void Kernel::forget_writes() {
  for (const Transfer& write : writes) core.leaving.remove(write.address, write.bytes);
  writes.clear();
}

}  // namespace tenstile::emulator
