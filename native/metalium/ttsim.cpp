#include "metalium/ttsim.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "worker/driver.h"

namespace tenstile::metalium {
namespace {

constexpr uint32_t kBlackholeDeviceId = 0xB140;
constexpr uint32_t kBar0Register = 0x10;
constexpr uint64_t kBarFlags = 0xF;
// TLB window 0 is at the start of BAR0, and is aimed through these registers.
constexpr uint64_t kWindowRegisters = 0x1FC00000;

constexpr uint64_t kSoftResetRegister = 0xFFB121B0;
constexpr uint32_t kHoldEveryProcessor = 0x47800;
constexpr uint32_t kReleaseBrisc = 0x47000;

template <typename Pointer>
Pointer loaded(void* result) {
  if (result != nullptr) return reinterpret_cast<Pointer>(result);
  throw worker::DriverError("NOT_INSTALLED",
                            std::string("ttsim did not load (") + dlerror() + "). Check TENSTILE_TTSIM");
}

}  // namespace

Ttsim::Ttsim(const std::string& library) {
  void* handle = loaded<void*>(dlopen(library.c_str(), RTLD_NOW));
  read_ = loaded<decltype(read_)>(dlsym(handle, "libttsim_pci_mem_rd_bytes"));
  write_ = loaded<decltype(write_)>(dlsym(handle, "libttsim_pci_mem_wr_bytes"));
  clock_ = loaded<decltype(clock_)>(dlsym(handle, "libttsim_clock"));
  configuration_ = loaded<decltype(configuration_)>(dlsym(handle, "libttsim_pci_config_rd32"));
  initialize_ = loaded<decltype(initialize_)>(dlsym(handle, "libttsim_init"));
}

void Ttsim::power_on() {
  initialize_();
  blackhole_ = configuration_(0, 0) >> 16 == kBlackholeDeviceId;
  bar0_ =
      (uint64_t{configuration_(0, kBar0Register + 4)} << 32 | configuration_(0, kBar0Register)) & ~kBarFlags;
}

void Ttsim::aim_window(Core core, uint64_t page) {
  const uint64_t place = core.x | core.y << 6;
  if (!blackhole_) {
    const uint64_t target = page | place << 16;
    write_(bar0_ + kWindowRegisters, &target, sizeof target);
    return;
  }
  const uint64_t target = page | place << 43;
  const std::array<uint32_t, 3> words{static_cast<uint32_t>(target), static_cast<uint32_t>(target >> 32), 0};
  for (size_t index = 0; index < words.size(); ++index)
    write_(bar0_ + kWindowRegisters + 4 * index, &words[index], 4);
}

template <typename Access, typename Byte>
void Ttsim::through_window(Access access, Core core, uint64_t address, std::span<Byte> bytes) {
  const uint64_t window_bytes = blackhole_ ? 2U << 20 : 1U << 20;
  while (!bytes.empty()) {
    const uint64_t offset = address % window_bytes;
    const uint64_t count = std::min<uint64_t>(bytes.size(), window_bytes - offset);
    aim_window(core, address / window_bytes);
    access(bar0_ + offset, bytes.data(), count);
    bytes = bytes.subspan(count);
    address += count;
  }
}

void Ttsim::write(Core core, uint64_t address, std::span<const std::byte> bytes) {
  through_window(write_, core, address, bytes);
}

void Ttsim::read(Core core, uint64_t address, std::span<std::byte> into) {
  through_window(read_, core, address, into);
}

void Ttsim::hold_in_reset(Core core, bool held) {
  // The SDK names (0, 0), which is no Tensix core, when it means the whole chip.
  if (core.x == 0 && core.y == 0) return;
  const uint32_t value = held ? kHoldEveryProcessor : kReleaseBrisc;
  write(core, kSoftResetRegister, std::as_bytes(std::span(&value, 1)));
}

}  // namespace tenstile::metalium
