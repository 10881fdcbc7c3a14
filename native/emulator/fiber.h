// A stack of its own for a kernel, so that it can stop in the middle and let another one run.
#pragma once

#include <ucontext.h>

#include <exception>

#include "emulator/mapping.h"

namespace tenstile::emulator {

class Fiber {
 public:
  Fiber();

  // Forgets what it was running, whose objects are not destroyed.
  void start(void (*body)());
  // Runs the body until it ends or suspends. Throws what it throws, and a fault if it crashes.
  void resume();
  // For the body: goes back to the caller of `resume`.
  void suspend();
  bool finished() const { return finished_; }

 private:
  static void enter();
  static void leave_after_crash(int signal);

  Mapping stack_;
  ucontext_t context_{};
  void (*body_)() = nullptr;
  bool finished_ = true;
  std::exception_ptr thrown_;
};

}  // namespace tenstile::emulator
