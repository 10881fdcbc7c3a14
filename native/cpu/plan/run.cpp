#include <algorithm>

#include "cpu/anchors/anchors.h"
#include "host/memory.h"

namespace tenstile::cpu {
namespace {

template <typename Held>
void run_kernel(const std::unique_ptr<Held>& kernel, const Threads& threads) {
  cpu::run_kernel(*kernel, threads);
}

// Calls `take` before a temporary's first kernel and `drop` after its last.
template <typename Take, typename Run, typename Drop>
void play(const Plan& plan, Take take, Run run, Drop drop) {
  size_t next = 0;
  auto ending = plan.endings.begin();
  for (int64_t kernel = 0; kernel < std::ssize(plan.kernels); ++kernel) {
    for (; next < plan.temporaries.size() && plan.temporaries[next].first == kernel; ++next) take(next);
    run(plan.kernels[kernel]);
    for (; ending != plan.endings.end() && plan.temporaries[*ending].last == kernel; ++ending) drop(*ending);
  }
}

}  // namespace

void run_plan(Plan& plan, const Threads& threads) {
  const auto slot = [&](size_t temporary) -> Slot& { return *plan.temporaries[temporary].slot; };

  int64_t live = 0, peak = 0;
  play(
      plan, [&](size_t temporary) { peak = std::max(peak, live += slot(temporary).bytes); },
      [](const Kernel&) {}, [&](size_t temporary) { live -= slot(temporary).bytes; });
  host::require_room(peak);

  std::vector<host::Block> blocks(plan.temporaries.size());
  play(
      plan,
      [&](size_t temporary) {
        slot(temporary).data = (blocks[temporary] = host::Block(slot(temporary).bytes)).data();
      },
      [&](const Kernel& kernel) { std::visit([&](const auto& one) { run_kernel(one, threads); }, kernel); },
      [&](size_t temporary) { blocks[temporary] = {}; });
}

}  // namespace tenstile::cpu
