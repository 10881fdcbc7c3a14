// Memory that the next shared job will read. Helpers fetch their parts of it while they have nothing to do,
// as memory would else stand idle through every kernel that is too small to share.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tenstile::host {

// It is only ever prefetched, so a forecast that is stale, or half of one and half of another, does no harm.
struct alignas(64) Forecast {
  std::atomic<const std::byte*> start = nullptr;
  std::atomic<int64_t> part_bytes = 0, parts = 0;
};

class Fetcher {
 public:
  Fetcher(const Forecast& forecast, int part) : forecast_(forecast), part_(part) {}

  // It returns within a fraction of a microsecond, so no job waits for it.
  void fetch_some() {
    if (const std::byte* start = forecast_.start; start != start_) {
      const int64_t bytes = part_ < forecast_.parts ? forecast_.part_bytes.load() : 0;
      start_ = start;
      next_ = start + part_ * bytes;
      end_ = next_ + std::min(bytes, kMostBytes);
    }
    for (const std::byte* stop = std::min(end_, next_ + kBytesAtOnce); next_ < stop; next_ += kLineBytes)
      __builtin_prefetch(next_, 0, 2);
  }

 private:
  static constexpr int64_t kLineBytes = 64, kBytesAtOnce = 2048;
  // Half of a 512 KiB L2.
  static constexpr int64_t kMostBytes = 1 << 18;

  const Forecast& forecast_;
  const int part_;
  const std::byte *start_ = nullptr, *next_ = nullptr, *end_ = nullptr;
};

}  // namespace tenstile::host
