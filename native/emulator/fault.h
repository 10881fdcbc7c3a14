// How the emulator says what went wrong.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>

#include "worker/driver.h"

namespace tenstile::emulator {

// A piece of a message. It is only turned into text if the message is.
class Part {
 public:
  Part(const char* text) : text_(text) {}
  Part(const std::string& text) : text_(text.c_str()) {}
  Part(worker::TileFormat format);
  template <std::integral Number>
  Part(Number number) : number_(static_cast<int64_t>(number)) {}
  std::string text() const { return text_ ? text_ : std::to_string(number_); }

 private:
  const char* text_ = nullptr;
  int64_t number_ = 0;
};

std::string join(std::initializer_list<Part> parts);

[[noreturn]] void fail(const char* code, std::initializer_list<Part> parts);

// Stops the launch. If a kernel is running, the launch adds its name and its core.
[[noreturn]] inline void fault(std::initializer_list<Part> parts) { fail("KERNEL_FAULT", parts); }

// Fills memory that nothing has written with what reads as NaN in f32 and bf16, and as a huge integer.
void poison(void* memory, size_t bytes);

}  // namespace tenstile::emulator
