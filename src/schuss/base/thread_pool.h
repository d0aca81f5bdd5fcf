// A fork-join pool for steps that last microseconds.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

#include "schuss/base/buffer.h"

namespace schuss {

/// The cores that this process may use, within its affinity mask and its container's CPU quota.
int available_cores();

/// Part `index` of 0 .. total-1 cut into `parts` nearly equal runs that start on multiples of
/// `unit`.
struct Share {
  std::size_t first;
  std::size_t count;

  Share(std::size_t total, std::size_t parts, std::size_t index, std::size_t unit = 1)
      : first(std::min(total, divide_up(total, unit) * index / parts * unit)),
        count(std::min(total, divide_up(total, unit) * (index + 1) / parts * unit) - first) {}
  std::size_t end() const { return first + count; }
};

/// Runs numbered tasks on several threads, the caller among them.
///
/// Results must never depend on the number of threads. So callers cut work into tasks by its shape
/// alone, and combine the tasks' results in task order.
///
/// Each thread starts on the same share of the tasks every time, which keeps data in its cache, and
/// then takes what others have left. Workers start at the first job with several tasks, spin
/// briefly between jobs and then sleep. A pool lives no longer than the library call that made it,
/// so a forked child never inherits one in use.
class ThreadPool {
 public:
  /// 0 threads means one for each available core.
  explicit ThreadPool(int threads = 0);
  ~ThreadPool();

  int threads() const { return threads_; }

  /// Calls `task(index, thread)` for each index below `count`, with denormals flushed, and waits.
  /// `thread` is below threads(), for scratch memory. If tasks throw, the exception of the lowest
  /// index is rethrown. A task may not run a job of several tasks on the same pool.
  template <class Task>
  void run(std::size_t count, const Task& task) {
    run_job(count, &task, [](const void* context, std::size_t index, int thread) {
      (*static_cast<const Task*>(context))(index, thread);
    });
  }

  /// Calls `task(first, count)` on runs of about `grain` items that cover 0 .. total-1.
  template <class Task>
  void run_ranges(std::size_t total, std::size_t grain, const Task& task) {
    const std::size_t parts = divide_up(total, grain);
    run(parts, [&](std::size_t index, int /*thread*/) {
      const Share share(total, parts, index, std::min(grain, kAlignedFloats));
      task(share.first, share.count);
    });
  }

 private:
  using Function = void (*)(const void*, std::size_t, int);
  class Workers;

  void run_job(std::size_t count, const void* context, Function function);

  int threads_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace schuss
