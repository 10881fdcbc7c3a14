#include "host/threads.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "host/forecast.h"
#include "host/linger.h"

namespace tenstile::host {
namespace {

constexpr int kMostThreads = 1024;
// Every thread looks at each before it leaves.
constexpr int kMostShares = 16;

// Some neighbouring tasks. Each has a cache line to itself.
struct alignas(64) Share {
  std::atomic<int64_t> next;
  int64_t end;
};

struct Job {
  Job(int64_t tasks, const void* context, Threads::Callback callback, int seats)
      : context(context), callback(callback), seats(seats), share_count(std::clamp(seats, 1, kMostShares)) {
    for (int i = 0; i < share_count; ++i) {
      shares[i].next.store(tasks * i / share_count, std::memory_order_relaxed);
      shares[i].end = tasks * (i + 1) / share_count;
    }
  }

  // A thread begins with the same part of each kernel, and so reads the rows that it wrote itself. Fetching
  // them from another die takes longer than from memory. Then it helps the others.
  void work(int thread, int home) {
    try {
      for (int turn = 0; turn < share_count; ++turn) {
        Share& share = shares[(home + turn) % share_count];
        for (int64_t task = share.next++; task < share.end && !failed; task = share.next++)
          callback(context, task, thread);
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }

  const void* const context;
  const Threads::Callback callback;
  const int seats, share_count;
  int seated = 1;
  std::atomic<int> helping = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure = nullptr;
  Share shares[kMostShares];
};

class Pool {
 public:
  Forecast forecast;

  void run(Job& job) {
    post(job);
    job.work(0, 0);
    auto lock = lock_briefly(mutex_);
    close(job);
    if (job.helping == 0) return;
    lock.unlock();
    linger_until([&] { return job.helping == 0; });
    lock = lock_briefly(mutex_);
    helper_left_.wait(lock, [&] { return job.helping == 0; });
  }

 private:
  void post(Job& job) {
    {
      const auto lock = lock_briefly(mutex_);
      hire(job.seats - 1);
      open_.push_back(&job);
      has_open_ = true;
    }
    for (int seat = 1; seat < job.seats; ++seat) job_posted_.notify_one();
  }

  void close(Job& job) {
    std::erase(open_, &job);
    has_open_ = !open_.empty();
  }

  void hire(int wanted) {
    try {
      for (; helpers_ < wanted; ++helpers_) std::thread([this, home = helpers_ + 1] { help(home); }).detach();
    } catch (const std::system_error&) {
      return;  // The system allows no more threads. Those that there are do the same work.
    }
  }

  [[noreturn]] void help(int home) {
    Fetcher fetcher(forecast, home);
    for (;;) {
      const bool was_wanted = linger_until([&] {
        if (has_open_) return true;
        fetcher.fetch_some();
        return false;
      });
      auto lock = lock_briefly(mutex_);
      if (was_wanted && open_.empty()) continue;
      job_posted_.wait(lock, [&] { return !open_.empty(); });
      Job& job = *open_.front();
      const int thread = job.seated++;
      ++job.helping;
      if (job.seated == job.seats) close(job);
      lock.unlock();
      job.work(thread, home);
      lock = lock_briefly(mutex_);
      close(job);
      if (--job.helping == 0) helper_left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable job_posted_;
  std::condition_variable helper_left_;
  std::vector<Job*> open_;
  std::atomic<bool> has_open_ = false;
  int helpers_ = 0;
};

// Never destroyed: its threads sleep through the end of the process, which they do not delay.
Pool& pool() {
  static auto* const instance = new Pool;
  return *instance;
}

}  // namespace

Threads::Threads(int count) : count_(std::clamp(count, 1, kMostThreads)) {}

void Threads::expect(const void* data, int64_t bytes) const {
  Forecast& forecast = pool().forecast;
  const int parts = std::min(count_, kMostShares);
  forecast.parts.store(parts, std::memory_order_relaxed);
  forecast.part_bytes.store(bytes / parts, std::memory_order_relaxed);
  forecast.start.store(static_cast<const std::byte*>(data), std::memory_order_release);
}

void Threads::run(int64_t tasks, const void* context, Callback callback) const {
  Job job(tasks, context, callback, static_cast<int>(std::min<int64_t>(count_, tasks)));
  if (job.seats > 1) {
    pool().run(job);
  } else {
    job.work(0, 0);
  }
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace tenstile::host
