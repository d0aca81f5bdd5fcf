#include "schuss/base/random.h"

#include <map>
#include <set>

#include "support/testing.h"

namespace schuss {

TEST(Random, DependsOnEachPartOfItsKeyAndNothingElse) {
  const std::set<std::uint32_t> draws = {
      Random(1, Purpose::kShuffle, 2, 3).bits(), Random(1, Purpose::kShuffle, 2, 3).bits(),
      Random(9, Purpose::kShuffle, 2, 3).bits(), Random(1, Purpose::kDropout, 2, 3).bits(),
      Random(1, Purpose::kShuffle, 9, 3).bits(), Random(1, Purpose::kShuffle, 2, 9).bits()};
  EXPECT_EQ(draws.size(), 5U);
}

TEST(Random, ShufflesUniformly) {
  std::map<std::vector<int>, int> counts;
  for (std::uint64_t trial = 0; trial < 24'000; ++trial) {
    std::vector<int> items = {0, 1, 2, 3};
    Random(1, Purpose::kShuffle, trial).shuffle(std::span(items));
    ++counts[items];
  }
  ASSERT_EQ(counts.size(), 24U);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 1000, 4 * 31);
}

TEST(Random, NormalHasTheRightMoments) {
  constexpr int kDraws = 100'000;
  double sum = 0;
  double squares = 0;
  for (const float x : random_floats(kDraws, 1)) {
    sum += x;
    squares += x * x;
  }
  EXPECT_NEAR(sum / kDraws, 0, 0.013);
  EXPECT_NEAR(squares / kDraws, 1, 0.018);
}

}  // namespace schuss
