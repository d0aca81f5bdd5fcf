#include "schuss/base/lazy_array.h"

#include <utility>
#include <vector>

#include "schuss/base/random.h"
#include "support/testing.h"

namespace schuss {

TEST(LazyArray, ActsAsAZeroedArrayUntilItIsFull) {
  constexpr std::size_t kSize = 1001;
  LazyArray<int> lazy(kSize);
  std::vector<int> plain(kSize);
  Random random(1, Purpose::kSampling);
  for (int step = 1; step < 5000; ++step) {
    const std::size_t written = random.below(kSize);
    lazy[written] += step;
    plain[written] += step;
    const std::size_t read = random.below(kSize);
    ASSERT_EQ(std::as_const(lazy)[read], plain[read]) << step;
  }
  for (std::size_t i = 0; i + 1 < kSize; i += 2) EXPECT_EQ(&lazy[i] + 1, &lazy[i + 1]);
}

}  // namespace schuss
