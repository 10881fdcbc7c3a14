#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace tenstile::metalium {

// A core's place on the NoC.
struct Core {
  uint64_t x;
  uint64_t y;
};

// The user's ttsim library, which presents a chip as a PCIe device. It ends the process on any error.
class Ttsim {
 public:
  explicit Ttsim(const std::string& library);

  // Maps the whole of DRAM, after which the process is too large to fork.
  void power_on();
  void write(Core core, uint64_t address, std::span<const std::byte> bytes);
  void read(Core core, uint64_t address, std::span<std::byte> into);
  void hold_in_reset(Core core, bool held);
  void run(uint32_t clocks) { clock_(clocks); }

 private:
  template <typename Access, typename Byte>
  void through_window(Access access, Core core, uint64_t address, std::span<Byte> bytes);
  void aim_window(Core core, uint64_t page);

  void (*initialize_)() = nullptr;
  uint32_t (*configuration_)(uint32_t, uint32_t) = nullptr;
  void (*read_)(uint64_t, void*, uint32_t) = nullptr;
  void (*write_)(uint64_t, const void*, uint32_t) = nullptr;
  void (*clock_)(uint32_t) = nullptr;
  uint64_t bar0_ = 0;
  bool blackhole_ = false;
};

}  // namespace tenstile::metalium
