#include "emulator/fiber.h"

#include <sys/mman.h>

#include <csignal>
#include <cstring>
#include <utility>

#include "emulator/fault.h"

namespace tenstile::emulator {
namespace {

constexpr size_t kStackBytes = size_t{1} << 20;
constexpr size_t kGuardBytes = size_t{1} << 16;

Fiber* running = nullptr;
ucontext_t caller;
volatile std::sig_atomic_t crash = 0;

// The handler has its own stack, as the crash may be that the kernel's ran out.
bool handle_crashes(void (*handler)(int)) {
  static char memory[kGuardBytes];
  stack_t stack{};
  stack.ss_sp = memory;
  stack.ss_size = sizeof memory;
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigaction(signal, &action, nullptr);
  return true;
}

}  // namespace

Fiber::Fiber() : stack_(kGuardBytes + kStackBytes) {
  [[maybe_unused]] static const bool handled = handle_crashes(leave_after_crash);
  mprotect(stack_.data(), kGuardBytes, PROT_NONE);
}

void Fiber::start(void (*body)()) {
  body_ = body;
  finished_ = false;
  getcontext(&context_);
  context_.uc_stack.ss_sp = stack_.data() + kGuardBytes;
  context_.uc_stack.ss_size = kStackBytes;
  context_.uc_link = &caller;
  makecontext(&context_, enter, 0);
}

void Fiber::resume() {
  running = this;
  crash = 0;
  swapcontext(&caller, &context_);
  running = nullptr;
  if (crash) fault({"crashed: ", strsignal(crash)});
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
}

void Fiber::suspend() { swapcontext(&context_, &caller); }

void Fiber::enter() {
  try {
    running->body_();
  } catch (...) {
    running->thrown_ = std::current_exception();
  }
  running->finished_ = true;
}

void Fiber::leave_after_crash(int signal) {
  crash = signal;
  if (running) setcontext(&caller);
  // No kernel was running, so the emulator itself is at fault.
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace tenstile::emulator
