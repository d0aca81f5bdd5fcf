#include "schuss/base/solo.h"

#include <algorithm>

#include "schuss/base/thread_pool.h"
#include "support/testing.h"

namespace schuss {

TEST(Solo, KeepsJobsOnTheCallingThread) {
  ThreadPool pool(3);
  const Solo solo(true);
  std::vector<std::size_t> order;
  pool.run(1000, [&](std::size_t task, int thread) { order.push_back(task + thread); });
  ASSERT_EQ(order.size(), 1000);
  EXPECT_TRUE(std::ranges::is_sorted(order));
  EXPECT_EQ(order.back(), 999);
}

TEST(Solo, IsChosenWhileItIsFaster) {
  SoloChoice choice;
  // Made-up times for a step on one thread and on several, which change during the run.
  for (const auto& [alone, together] :
       {std::pair{100e-6, 60e-6}, {100e-6, 160e-6}, {100e-6, 20e-6}}) {
    const double best = std::min(alone, together);
    const auto steps = static_cast<int>(5 / best);
    double total = 0;
    for (int step = 0; step < steps; ++step) {
      const double seconds = choice.solo() ? alone : together;
      choice.record(1, seconds);
      total += seconds;
    }
    EXPECT_LT(total, 1.05 * best * steps);
  }
}

}  // namespace schuss
