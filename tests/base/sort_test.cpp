#include "schuss/base/sort.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/random.h"
#include "support/testing.h"

namespace schuss {

TEST(RadixSort, AgreesWithTheStandardSortOnFloatsOfEverySizeAndSign) {
  for (const std::size_t count : {0, 1, 2, 5000}) {
    Random random(count, Purpose::kShuffle);
    std::vector<float> values(count);
    for (float& value : values) {
      // From below the least float, which gives both zeros, to above the greatest.
      value = std::ldexp(static_cast<float>(random.normal()),
                         static_cast<int>(random.below(300)) - 160);
    }
    std::vector<float> expected = values;
    std::ranges::sort(expected);
    radix_sort(values);
    EXPECT_EQ(values, expected);
  }
}

}  // namespace schuss
