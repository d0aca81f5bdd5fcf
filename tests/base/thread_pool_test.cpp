#include "schuss/base/thread_pool.h"

#include <chrono>
#include <limits>
#include <thread>

#include "support/testing.h"

namespace schuss {

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (std::size_t job = 0; job < 2000; ++job) {
      std::vector<int> runs(job % 23);
      pool.run(runs.size(), [&](std::size_t index, int thread) {
        runs[index] += thread >= 0 && thread < threads ? 1 : 100;
      });
      ASSERT_THAT(runs, testing::Each(1));
    }
  }
}

TEST(ThreadPool, WakesFromSleep) {
  ThreadPool pool(3);
  for (int job = 0; job < 5; ++job) {
    std::vector<int> runs(4);
    pool.run(runs.size(), [&](std::size_t index, int /*thread*/) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2 * index));
      ++runs[index];
    });
    EXPECT_THAT(runs, testing::Each(1));
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
}

TEST(ThreadPool, RangesCoverEverythingOnce) {
  ThreadPool pool(2);
  for (const std::size_t total : {0, 1, 17, 1000}) {
    for (const std::size_t grain : {1, 5, 64, 5000}) {
      std::vector<int> runs(total);
      pool.run_ranges(total, grain, [&](std::size_t first, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) ++runs[first + i];
      });
      EXPECT_THAT(runs, testing::Each(1));
    }
  }
}

TEST(ThreadPool, RethrowsTheEarliestFailure) {
  ThreadPool pool(4);
  const auto fail_from_three = [](std::size_t index, int /*thread*/) {
    if (index >= 3) throw Error("task {}", index);
  };
  EXPECT_EQ(error_from([&] { pool.run(40, fail_from_three); }), "task 3");
  EXPECT_EQ(error_from([&] { pool.run(3, fail_from_three); }), "(no error)");
}

TEST(ThreadPool, FlushesDenormalsOnlyInsideTasks) {
  const volatile float smallest = std::numeric_limits<float>::min();
  ThreadPool pool(2);
  std::vector<float> halves(8, 1);
  pool.run(halves.size(), [&](std::size_t i, int /*thread*/) { halves[i] = smallest / 2; });
  EXPECT_THAT(halves, testing::Each(0.0F));
  EXPECT_GT(smallest / 2, 0);
}

}  // namespace schuss
