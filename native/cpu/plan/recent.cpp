#include "cpu/plan/recent.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>

namespace tenstile::cpu {

struct RecentPlan::Entry {
  std::vector<double> words;
  std::optional<Plan> plan;
};

namespace {

constexpr size_t kMostKept = 4;
// A shorter plan is decoded in microseconds, and a longer one would hold tens of megabytes.
constexpr size_t kFewestWords = 1 << 10, kMostWords = 1 << 18;

// Those that are not running, oldest first.
struct Kept {
  std::mutex mutex;
  std::vector<std::shared_ptr<RecentPlan::Entry>> entries;
};

// Never destroyed: a job may still be running when the process exits.
Kept& kept() {
  static auto* const instance = new Kept;
  return *instance;
}

// Says whether all that decoding checked of the last buffers holds for these.
bool rebind(Plan& plan, std::span<const Slot> buffers) {
  for (size_t i = 0; i < plan.slots.size(); ++i) {
    if (plan.buffers[i] < 0) continue;
    if (plan.buffers[i] >= std::ssize(buffers)) return false;
    const Slot& buffer = buffers[plan.buffers[i]];
    if (buffer.bytes != plan.slots[i].bytes || reinterpret_cast<uintptr_t>(buffer.data) % sizeof(double) != 0)
      return false;
    plan.slots[i].data = buffer.data;
  }
  return true;
}

}  // namespace

RecentPlan::RecentPlan(std::span<const double> words) {
  const auto is_same = [&](const std::shared_ptr<Entry>& entry) {
    return entry->words.size() == words.size() &&
           std::memcmp(entry->words.data(), words.data(), words.size_bytes()) == 0;
  };
  if (words.size() >= kFewestWords) {
    const std::lock_guard lock(kept().mutex);
    if (const auto found = std::ranges::find_if(kept().entries, is_same); found != kept().entries.end()) {
      entry_ = std::move(*found);
      kept().entries.erase(found);
      return;
    }
  }
  entry_ = std::make_shared<Entry>(Entry{{words.begin(), words.end()}, std::nullopt});
}

void RecentPlan::run(std::span<const Slot> buffers, const Threads& threads) {
  std::optional<Plan>& plan = entry_->plan;
  if (!plan || !rebind(*plan, buffers)) plan = decode_plan(entry_->words, buffers);
  run_plan(*plan, threads);
  if (entry_->words.size() < kFewestWords || entry_->words.size() > kMostWords) return;
  const std::lock_guard lock(kept().mutex);
  kept().entries.push_back(std::move(entry_));
  if (kept().entries.size() > kMostKept) kept().entries.erase(kept().entries.begin());
}

}  // namespace tenstile::cpu
