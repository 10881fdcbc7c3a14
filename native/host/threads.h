#pragma once

#include <cstdint>

namespace tenstile::host {

// Shares work between the calling thread and up to `count - 1` helpers from the process's pool.
// Helpers claim tasks one at a time and sleep when there are none, so a slow core holds nobody up.
class Threads {
 public:
  explicit Threads(int count);

  [[gnu::always_inline]] int count() const { return count_; }

  // Calls `work(task, thread)` for each task below `tasks`, and returns when all are done. No two calls that
  // overlap have the same `thread`, which is below count(). One task wakes nobody; waking takes some 20 us.
  // If a call throws, the tasks that have not begun are dropped and the exception is thrown here.
  template <typename Work>
  void for_each(int64_t tasks, const Work& work) const {
    run(tasks, &work, [](const void* context, int64_t task, int thread) {
      (*static_cast<const Work*>(context))(task, thread);
    });
  }

  // Tells of memory that the tasks of a later `for_each` will read in order, so that idle helpers can fetch
  // it.
  void expect(const void* data, int64_t bytes) const;

  using Callback = void (*)(const void* context, int64_t task, int thread);

 private:
  void run(int64_t tasks, const void* context, Callback callback) const;

  int count_;
};

}  // namespace tenstile::host
