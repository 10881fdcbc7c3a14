#include "worker/plans.h"

#include <algorithm>
#include <utility>

namespace tenstile::worker {
namespace {

constexpr size_t kMostWarmPlans = 32;
constexpr uint64_t kMostWarmBytes = uint64_t{512} << 20;
// A loop that feeds its result back in goes round two or three sets of addresses.
constexpr size_t kBindingsKept = 4;

}  // namespace

void Plans::keep(KeepPlan description) {
  const auto [found, is_new] = plans_.try_emplace(description.id);
  if (!is_new) throw invalid("Plan " + std::to_string(description.id) + " exists");
  Plan& plan = found->second;
  plan.description = std::move(description);
  for (const auto& [id, layout] : plan.description.temporaries) {
    if (layout.memory == Memory::Dram) plan.dram_bytes += layout.bytes();
  }
}

void Plans::run(const RunPlan& command) {
  const auto found = plans_.find(command.id);
  if (found == plans_.end())
    throw invalid("Plan " + std::to_string(command.id) + " was dropped or never kept");
  Plan& plan = found->second;
  for (size_t at = 0; at + 1 < command.changes.size(); at += 2)
    plan.operands[command.changes[at]] = command.changes[at + 1];
  warm_.remove(&plan);
  try {
    allocate_temporaries(plan);
    launch(plan);
  } catch (...) {
    cool(plan);
    throw;
  }
  keep_warm(plan);
}

void Plans::drop(PlanId id) {
  const auto found = plans_.find(id);
  if (found == plans_.end()) return;
  cool(found->second);
  plans_.erase(found);
}

void Plans::drop_all() {
  while (!plans_.empty()) drop(plans_.begin()->first);
}

void Plans::allocate_temporaries(const Plan& plan) {
  for (const Allocate& temporary : plan.description.temporaries) {
    if (resources_.has(temporary.buffer)) {
      driver_.discard(temporary.buffer);
    } else {
      with_room([&] { resources_.allocate(temporary); });
    }
  }
}

std::vector<uint32_t> Plans::addresses_of(const Plan& plan) const {
  std::vector<uint32_t> addresses;
  for (uint32_t place = 0; place < plan.description.operands; place++) {
    const auto found = plan.operands.find(place);
    if (found == plan.operands.end()) throw invalid("Operand " + std::to_string(place) + " was never given");
    addresses.push_back(resources_.buffer(found->second).address);
  }
  for (const Allocate& temporary : plan.description.temporaries)
    addresses.push_back(resources_.buffer(temporary.buffer).address);
  return addresses;
}

std::vector<Launch> Plans::bind(const Plan& plan, const std::vector<uint32_t>& addresses) const {
  const Resources::AddressOf address_of = [&](uint32_t place) {
    if (place >= addresses.size()) throw invalid("The plan has no buffer " + std::to_string(place));
    return addresses[place];
  };
  std::vector<Launch> launches;
  launches.reserve(plan.description.launches.size());
  for (const Run& launch : plan.description.launches) launches.push_back(resources_.bind(launch, address_of));
  return launches;
}

// Recording costs more than launching, so it waits until the addresses have come a second time.
void Plans::launch(Plan& plan) {
  std::vector<uint32_t> addresses = addresses_of(plan);
  std::list<Binding>& bindings = plan.bindings;
  const auto seen = std::ranges::find(bindings, addresses, &Binding::addresses);
  if (seen != bindings.end()) {
    bindings.splice(bindings.begin(), bindings, seen);
    if (!std::exchange(seen->was_recorded, true) && plan.description.launches.size() > 1)
      seen->trace = driver_.record(bind(plan, addresses));
    if (seen->trace) {
      seen->trace->replay();
      replays_++;
      return;
    }
  }
  for (const Launch& launch : bind(plan, addresses)) with_room([&] { launch_named(driver_, launch); });
  if (seen == bindings.end()) bindings.push_front({std::move(addresses), nullptr});
  if (bindings.size() > kBindingsKept) bindings.pop_back();
}

void Plans::keep_warm(Plan& plan) {
  for (const auto& [id, layout] : plan.description.temporaries) {
    // The device runs its commands in order, so whatever takes the room next comes after these launches.
    if (layout.memory == Memory::L1 || plan.dram_bytes > kMostWarmBytes) resources_.free(id);
  }
  warm_.push_front(&plan);
  const auto held_bytes = [&] {
    uint64_t bytes = 0;
    for (const Plan* warm : warm_) bytes += warm->dram_bytes > kMostWarmBytes ? 0 : warm->dram_bytes;
    return bytes;
  };
  while (warm_.size() > kMostWarmPlans || held_bytes() > kMostWarmBytes) cool(*warm_.back());
}

void Plans::cool(Plan& plan) {
  warm_.remove(&plan);
  plan.bindings.clear();
  for (const Allocate& temporary : plan.description.temporaries) resources_.free(temporary.buffer);
}

}  // namespace tenstile::worker
