#include "emulator/fiber.h"

#include <sys/mman.h>

#include <csignal>
#include <cstring>
#include <utility>

#include "emulator/fault.h"

#ifdef TENSTILE_SANITIZE
#include <sanitizer/asan_interface.h>
#endif

namespace tenstile::emulator {
namespace {

constexpr size_t kStackBytes = size_t{1} << 20;
constexpr size_t kGuardBytes = size_t{1} << 16;

Fiber* running = nullptr;
ucontext_t caller;
volatile std::sig_atomic_t crash = 0;

#ifdef TENSTILE_SANITIZE
// AddressSanitizer must be told of each change of stack, and objects to swapcontext.
void arrive() {
  const void* bottom = nullptr;
  size_t bytes = 0;
  __sanitizer_finish_switch_fiber(nullptr, &bottom, &bytes);
  if (!caller.uc_stack.ss_sp) caller.uc_stack = {const_cast<void*>(bottom), 0, bytes};
}

void jump(const ucontext_t& to) {
  __sanitizer_start_switch_fiber(nullptr, to.uc_stack.ss_sp, to.uc_stack.ss_size);
  setcontext(&to);
}

void switch_context(ucontext_t& from, const ucontext_t& to) {
  volatile bool left = false;
  getcontext(&from);
  if (left) return arrive();
  left = true;
  jump(to);
}

void forget_frames(const stack_t& stack) { __asan_unpoison_memory_region(stack.ss_sp, stack.ss_size); }
#else
void arrive() {}
void jump(const ucontext_t& to) { setcontext(&to); }
void switch_context(ucontext_t& from, const ucontext_t& to) { swapcontext(&from, &to); }
void forget_frames(const stack_t&) {}
#endif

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
  forget_frames(context_.uc_stack);
  makecontext(&context_, enter, 0);
}

void Fiber::resume() {
  running = this;
  crash = 0;
  switch_context(caller, context_);
  running = nullptr;
  if (crash) fault({"crashed: ", strsignal(crash)});
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
}

void Fiber::suspend() { switch_context(context_, caller); }

void Fiber::enter() {
  arrive();
  try {
    running->body_();
  } catch (...) {
    running->thrown_ = std::current_exception();
  }
  running->finished_ = true;
  jump(caller);
}

void Fiber::leave_after_crash(int signal) {
  crash = signal;
  if (running) jump(caller);
  // No kernel was running, so the emulator itself is at fault.
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace tenstile::emulator
