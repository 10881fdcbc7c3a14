#include <algorithm>

#include "cpu/anchors/anchors.h"
#include "host/memory.h"

namespace tenstile::cpu {
namespace {

template <typename Held>
void run_kernel(const std::unique_ptr<Held>& kernel, const Threads& threads) {
  cpu::run_kernel(*kernel, threads);
}

// For each kernel, the temporaries that it is the last to touch.
std::vector<std::vector<size_t>> endings_of(const Plan& plan) {
  std::vector<std::vector<size_t>> endings(plan.kernels.size());
  for (size_t i = 0; i < plan.temporaries.size(); ++i) endings[plan.temporaries[i].last].push_back(i);
  return endings;
}

// Calls `take` before a temporary's first kernel and `drop` after its last. They are listed by their first.
template <typename Take, typename Run, typename Drop>
void play(const Plan& plan, const std::vector<std::vector<size_t>>& endings, Take take, Run run, Drop drop) {
  size_t next = 0;
  for (int64_t kernel = 0; kernel < std::ssize(plan.kernels); ++kernel) {
    for (; next < plan.temporaries.size() && plan.temporaries[next].first == kernel; ++next) take(next);
    run(plan.kernels[kernel]);
    for (const size_t temporary : endings[kernel]) drop(temporary);
  }
}

}  // namespace

void run_plan(Plan& plan, const Threads& threads) {
  const auto endings = endings_of(plan);
  const auto slot = [&](size_t temporary) -> Slot& { return *plan.temporaries[temporary].slot; };

  int64_t live = 0;
  play(
      plan, endings, [&](size_t temporary) { host::require_room(live += slot(temporary).bytes); },
      [](const Kernel&) {}, [&](size_t temporary) { live -= slot(temporary).bytes; });

  std::vector<host::Block> blocks(plan.temporaries.size());
  play(
      plan, endings,
      [&](size_t temporary) {
        slot(temporary).data = (blocks[temporary] = host::Block(slot(temporary).bytes)).data();
      },
      [&](const Kernel& kernel) { std::visit([&](const auto& one) { run_kernel(one, threads); }, kernel); },
      [&](size_t temporary) { blocks[temporary] = {}; });
}

}  // namespace tenstile::cpu
