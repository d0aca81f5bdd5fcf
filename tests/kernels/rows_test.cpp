#include "schuss/kernels/rows.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "schuss/kernels/checks.h"
#include "support/testing.h"

namespace schuss {
namespace {

SCHUSS_SUITE_ON_EACH_INSTRUCTION_SET(RowKernels);

TEST_P(RowKernels, AgreeWithPlainLoops) {
  constexpr std::size_t kRows = 7;
  for (const std::size_t columns : {1, 2, 3, 8, 15, 16, 17, 33, 70}) {
    SCOPED_TRACE(columns);
    Buffer<float> x = random_floats(kRows * columns, 1);
    for (float& value : x) value = std::round(4 * value);  // So that there are ties.
    const Buffer<float> weights = random_floats(columns, 2);
    const Buffer<float> before = random_floats(kRows * columns, 3);
    Buffer<float> dots(kRows);
    Buffer<float> moved(x.size());
    Buffer<float> raised(std::span(before.data(), before.size()));
    Buffer<std::int32_t> best(kRows);
    kernels::dot_rows({kRows, columns}, x.data(), weights.data(), 2, dots.data());
    kernels::subtract_from_rows({kRows, columns}, x.data(), weights.data(), moved.data());
    kernels::add_squared_norms({kRows, columns}, x.data(), columns, raised.data());
    kernels::greatest_in_rows({kRows, columns}, x.data(), best.data());
    for (std::size_t row = 0; row < kRows; ++row) {
      const float* own = &x[row * columns];
      EXPECT_NEAR(dots[row], std::inner_product(own, own + columns, weights.data(), 2.0), 1e-3);
      EXPECT_EQ(best[row], std::max_element(own, own + columns) - own);
      const float norm = std::inner_product(own, own + columns, own, 0.0F);
      for (std::size_t i = 0; i < columns; ++i) {
        EXPECT_EQ(moved[row * columns + i], own[i] - weights[i]);
        EXPECT_EQ(raised[row * columns + i], std::max(before[row * columns + i] + norm, 0.0F));
      }
    }
  }
}

TEST_P(RowKernels, SurveyAndStandardiseNumbersWithGaps) {
  for (std::size_t count = 3; count < 20; ++count) {
    std::vector<double> x(count);
    std::iota(x.begin(), x.end(), -1.0);
    x.back() = std::numeric_limits<double>::quiet_NaN();
    const kernels::NumberSurvey survey = kernels::survey_numbers(x.data(), count);
    EXPECT_EQ(survey.missing, 1U);
    EXPECT_EQ(survey.zeros, 1U);
    EXPECT_EQ(survey.sum, std::accumulate(x.begin(), x.end() - 1, 0.0));
    EXPECT_EQ(survey.largest, std::max(1.0, x[count - 2]));
    x[0] = -HUGE_VAL;
    EXPECT_EQ(kernels::survey_numbers(x.data(), count).largest, HUGE_VAL);

    std::vector<float> z(count);
    kernels::standardise(x.data(), count, {2, 0.5, -0.75, 3, 9}, z.data());
    for (std::size_t i = 0; i < count; ++i) {
      EXPECT_EQ(z[i], std::isfinite(x[i]) ? std::clamp((x[i] - 2) / 2, -0.75, 3.0) : 9);
    }
  }
}

TEST_P(RowKernels, FindAnUnusableValueAtAnyPlace) {
  using Limits = std::numeric_limits<float>;
  for (std::size_t place = 0; place < 70; ++place) {
    std::vector<float> values(70, Limits::lowest());
    EXPECT_TRUE(kernels::all_usable(values.data(), values.size(), false));
    values[place] = -Limits::quiet_NaN();
    EXPECT_FALSE(kernels::all_usable(values.data(), values.size(), false));
    EXPECT_TRUE(kernels::all_usable(values.data(), values.size(), true));
    values[(place + 1) % values.size()] = -Limits::infinity();
    EXPECT_FALSE(kernels::all_usable(values.data(), values.size(), true));
  }
}

}  // namespace
}  // namespace schuss
