#include <algorithm>

#include "cpu/anchors/anchors.h"
#include "host/memory.h"

namespace tenstile::cpu {
namespace {

template <typename Held>
void run_kernel(const std::unique_ptr<Held>& kernel, const Threads& threads) {
  cpu::run_kernel(*kernel, threads);
}

// Of a product with so few rows that it waits for memory, and whose threads each take some columns.
const Slot* awaited_weights(const Kernel& kernel) {
  constexpr int64_t kMostRows = 32;
  const auto is_thin = [](const ProductKernel& product) {
    return product.batches.count * product.rows <= kMostRows;
  };
  if (const auto* held = std::get_if<std::unique_ptr<QuantizedMatmulKernel>>(&kernel))
    return is_thin((*held)->product) ? (*held)->weights.slot : nullptr;
  const auto* held = std::get_if<std::unique_ptr<MatmulKernel>>(&kernel);
  if (!held || !is_thin((*held)->product)) return nullptr;
  return (*held)->b.inner().stride == (*held)->depth ? (*held)->b.slot : nullptr;
}

// Tells the threads of the next such weights, and gives the kernel after the one that reads them.
const Kernel* forecast_from(const Kernel* next, const Plan& plan, const Threads& threads) {
  for (const Kernel* end = plan.kernels.data() + plan.kernels.size(); next != end;) {
    if (const Slot* weights = awaited_weights(*next++)) {
      threads.expect(weights->data, weights->bytes);
      break;
    }
  }
  return next;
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

  const Kernel* unforecast = threads.count() > 1 ? plan.kernels.data() : nullptr;
  std::vector<host::Block> blocks(plan.temporaries.size());
  play(
      plan,
      [&](size_t temporary) {
        slot(temporary).data = (blocks[temporary] = host::Block(slot(temporary).bytes)).data();
      },
      [&](const Kernel& kernel) {
        if (&kernel == unforecast) unforecast = forecast_from(&kernel, plan, threads);
        std::visit([&](const auto& one) { run_kernel(one, threads); }, kernel);
      },
      [&](size_t temporary) { blocks[temporary] = {}; });
}

}  // namespace tenstile::cpu
