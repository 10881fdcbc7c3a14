#include "emulator/fault.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace tenstile::emulator {

Part::Part(worker::TileFormat format) {
  static constexpr std::array kNames{"f32", "bf16", "i32", "u32", "u16", "bfp8_b", "bfp4_b"};
  text_ = kNames.at(static_cast<size_t>(format));
}

std::string join(std::initializer_list<Part> parts) {
  std::string text;
  for (const Part& part : parts) text += part.text();
  return text;
}

void fail(const char* code, std::initializer_list<Part> parts) {
  throw worker::DriverError(code, join(parts));
}

void poison(void* memory, size_t bytes) {
  static constexpr auto kPattern = [] {
    std::array<uint16_t, 2048> pattern{};
    pattern.fill(0x7FE5);
    return pattern;
  }();
  for (size_t done = 0; done < bytes; done += sizeof kPattern) {
    std::memcpy(static_cast<char*>(memory) + done, kPattern.data(), std::min(sizeof kPattern, bytes - done));
  }
}

}  // namespace tenstile::emulator
