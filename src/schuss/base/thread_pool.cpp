#include "schuss/base/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cmath>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "schuss/base/denormals.h"
#include "schuss/base/resources.h"
#include "schuss/base/solo.h"
#include "schuss/base/stopwatch.h"

namespace schuss {
namespace {

// Waking a sleeper takes tens of microseconds, which is longer than a small step.
constexpr double kSpinSeconds = 500e-6;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Whether `ready` came true within kSpinSeconds. Yields now and then, so that a waiting thread
// gives way when runs share the cores.
template <class Ready>
bool spin_until(const Ready& ready) {
  const Stopwatch clock;
  do {
    for (int i = 0; i < 128; ++i) {
      if (ready()) return true;
      relax();
    }
    std::this_thread::yield();
  } while (clock.seconds() < kSpinSeconds);
  return false;
}

// Linux may start a thread on its parent's core, and leave the two there for seconds while another
// core is idle. This moves it `steps` cores along, and then frees it again.
void move_to_own_core(std::thread& thread, int steps) {
  cpu_set_t allowed;
  int core = sched_getcpu();
  if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  while (steps > 0) {
    core = (core + 1) % CPU_SETSIZE;
    steps -= CPU_ISSET(core, &allowed) ? 1 : 0;
  }
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(core, &one);
  pthread_setaffinity_np(thread.native_handle(), sizeof one, &one);
  pthread_setaffinity_np(thread.native_handle(), sizeof allowed, &allowed);
}

}  // namespace

int available_cores() {
  static const int cores = [] {
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                    ? CPU_COUNT(&allowed)
                    : static_cast<int>(std::thread::hardware_concurrency());
    if (const std::optional<double> quota = cpu_quota(); quota && *quota < count) {
      count = static_cast<int>(std::ceil(*quota));
    }
    return std::max(count, 1);
  }();
  return cores;
}

class ThreadPool::Workers {
 public:
  explicit Workers(int threads) : queues_(threads) {
    threads_.reserve(threads);
    try {
      for (int thread = 1; thread < threads; ++thread) {
        move_to_own_core(threads_.emplace_back([this, thread] { serve(thread); }), thread);
      }
    } catch (const std::system_error&) {
      return;  // The system allows no more threads. Those that it gave take the others' shares.
    }
  }

  ~Workers() {
    stopping_ = true;
    announce();
    for (std::thread& thread : threads_) thread.join();
  }

  void run(std::size_t count, const void* context, Function function) {
    context_ = context;
    function_ = function;
    unfinished_.store(count, std::memory_order_relaxed);
    for (std::size_t thread = 0; thread < queues_.size(); ++thread) {
      const Share share(count, queues_.size(), thread);
      queues_[thread].tasks.store(share.end() << 32 | share.first, std::memory_order_release);
    }
    announce();
    work(0);
    // The wait is for tasks, not workers: one that is asleep or descheduled delays nothing.
    wait_until([this] { return unfinished_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  // The unclaimed tasks of one thread's share: the end in the high half, the next in the low half.
  struct alignas(kAlignment) Queue {
    std::atomic<std::uint64_t> tasks = 0;
  };

  void serve(int thread) {
    const FlushDenormals flush;
    std::uint64_t seen = 0;
    while (true) {
      wait_until([&] { return generation_ != seen; });
      seen = generation_;
      if (stopping_) return;
      work(thread);
    }
  }

  // A job cannot end while one of its tasks is claimed, so it is safe to read after a claim.
  void work(int thread) {
    std::size_t finished = 0;
    for (std::size_t i = 0; i < queues_.size(); ++i) {
      auto& tasks = queues_[(thread + i) % queues_.size()].tasks;
      std::uint64_t state = tasks.load(std::memory_order_relaxed);
      while (static_cast<std::uint32_t>(state) < state >> 32) {
        // The owner takes from the front and others from the back, so few tasks change cores.
        const std::uint64_t rest = i == 0 ? state + 1 : state - (std::uint64_t{1} << 32);
        if (!tasks.compare_exchange_weak(state, rest, std::memory_order_acquire)) continue;
        call(i == 0 ? static_cast<std::uint32_t>(state) : rest >> 32, thread);
        ++finished;
        state = rest;
      }
    }
    if (finished > 0 && unfinished_.fetch_sub(finished) == finished) wake_sleepers();
  }

  void call(std::size_t index, int thread) {
    try {
      function_(context_, index, thread);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_ || index < failed_index_) {
        failure_ = std::current_exception();
        failed_index_ = index;
      }
    }
  }

  template <class Ready>
  void wait_until(const Ready& ready) {
    if (ready() || spin_until(ready)) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, ready);
    --sleepers_;
  }

  void announce() {
    ++generation_;
    wake_sleepers();
  }

  void wake_sleepers() {
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  }

  std::vector<Queue> queues_;
  std::vector<std::thread> threads_;

  alignas(kAlignment) std::atomic<std::uint64_t> generation_ = 0;
  std::atomic<bool> stopping_ = false;
  const void* context_ = nullptr;
  Function function_ = nullptr;

  alignas(kAlignment) std::atomic<std::size_t> unfinished_ = 0;

  alignas(kAlignment) std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::exception_ptr failure_;
  std::size_t failed_index_ = 0;
};

ThreadPool::ThreadPool(int threads) : threads_(threads > 0 ? threads : available_cores()) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::run_job(std::size_t count, const void* context, Function function) {
  const FlushDenormals flush;
  if (count <= 1 || threads_ == 1 || Solo::is_on()) {
    for (std::size_t index = 0; index < count; ++index) function(context, index, 0);
    return;
  }
  if (!workers_) workers_ = std::make_unique<Workers>(threads_);
  workers_->run(count, context, function);
}

}  // namespace schuss
