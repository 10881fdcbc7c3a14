#include "emulator/scheduler.h"

namespace tenstile::emulator {
namespace {

constexpr size_t kMostKernelsListed = 9;

// Resumes each of a core's kernels that can go on. False if none could.
bool take_turn(Core& core) {
  bool progressed = false;
  for (Kernel& kernel : core.kernels) {
    if (kernel.finished() || !kernel.wait.is_over()) continue;
    kernel.resume();
    progressed = true;
  }
  return progressed;
}

void check_no_deadlock(const std::vector<Core*>& cores) {
  std::string report;
  size_t waiting = 0;
  for (const Core* core : cores) {
    for (const Kernel& kernel : core->kernels) {
      if (kernel.finished() || ++waiting > kMostKernelsListed) continue;
      report += join({"\n  ", kernel.name(), ": ", kernel.wait.describe(*core)});
    }
  }
  if (waiting > kMostKernelsListed) report += join({"\n  and ", waiting - kMostKernelsListed, " more"});
  if (waiting > 0) fault({"Deadlock: every kernel has ended but for these.", report});
}

}  // namespace

void run_to_completion(const std::vector<Core*>& cores) {
  for (bool progressed = true; progressed;) {
    progressed = false;
    for (Core* core : cores) {
      // Staying on a core for as long as it can go on keeps its L1 in the host's cache.
      while (take_turn(*core)) progressed = true;
    }
  }
  check_no_deadlock(cores);
  for (const Core* core : cores) {
    for (const CircularBuffer& buffer : core->buffers) buffer.check_all_awaited();
  }
}

}  // namespace tenstile::emulator
