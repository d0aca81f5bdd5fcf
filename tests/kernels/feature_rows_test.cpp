#include "schuss/kernels/feature_rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schuss/base/random.h"
#include "schuss/train/stop_rules.h"
#include "support/testing.h"

namespace schuss {
namespace {

constexpr std::size_t kTableRows = 90;

// Calls `check(x, width)` for dense, sparse and indicator rows of awkward lengths.
template <class Check>
void for_each_row_shape(const Check& check) {
  const Buffer<float> values = random_floats(kTableRows, 1);
  std::vector<std::uint32_t> indices(kTableRows);
  std::iota(indices.begin(), indices.end(), 0);
  Random(2, Purpose::kShuffle).shuffle(std::span(indices));
  Buffer<float> memo(kTableRows);
  for (const std::size_t width : {1, 2, 3, 7, 10, 16, 22, 31, 40, 57, 70}) {
    for (const std::size_t count : {0, 1, 5, 16, 17, 64, 83}) {
      SCOPED_TRACE(fmt::format("width {}, count {}", width, count));
      check(kernels::FeatureRow{nullptr, values.data(), count}, width);
      check(kernels::FeatureRow{indices.data(), values.data(), count}, width);
      check(kernels::FeatureRow{indices.data(), values.data(), count, memo.data()}, width);
      check(kernels::FeatureRow{indices.data(), nullptr, count}, width);
    }
  }
}

std::size_t feature_at(const kernels::FeatureRow& x, std::size_t i) {
  return x.indices ? x.indices[i] : i;
}
double entry_at(const kernels::FeatureRow& x, std::size_t i) { return x.values ? x.values[i] : 1; }

}  // namespace

SCHUSS_SUITE_ON_EACH_INSTRUCTION_SET(FeatureRows);

TEST_P(FeatureRows, ScoresMatchASlowTwin) {
  const Buffer<float> table = random_floats(kTableRows * 70, 3);
  for_each_row_shape([&](const kernels::FeatureRow& x, std::size_t width) {
    for (const float threshold : {0.0F, 0.5F}) {
      std::vector<float> scores(width + 1, 7);
      kernels::add_scores(x, table.data(), width, {0.25F, threshold}, scores.data());
      ASSERT_EQ(scores[width], 7);
      for (std::size_t k = 0; k < width; ++k) {
        double expected = 7;
        for (std::size_t i = 0; i < x.count; ++i) {
          const double v = table[feature_at(x, i) * width + k];
          expected +=
              entry_at(x, i) * 0.25 * std::copysign(std::max(std::abs(v) - threshold, 0.0), v);
        }
        ASSERT_NEAR(scores[k], expected, 1e-5);
      }
    }
  });
}

TEST_P(FeatureRows, OuterProductMatchesASlowTwinAndTouchesNothingElse) {
  const Buffer<float> start = random_floats(kTableRows * 70 + 1, 3);
  const Buffer<float> slopes = random_floats(70, 4);
  for_each_row_shape([&](const kernels::FeatureRow& x, std::size_t width) {
    std::vector<float> table(start.begin(), start.begin() + kTableRows * width + 1);
    std::vector<float> expected = table;
    std::vector<float> scores(width);
    kernels::add_scores(x, table.data(), width, {}, scores.data());
    kernels::add_outer(x, slopes.data(), width, -0.5F, table.data());
    for (std::size_t i = 0; i < x.count * width; ++i) {
      expected[feature_at(x, i / width) * width + i % width] -=
          0.5 * entry_at(x, i / width) * slopes[i % width];
    }
    ASSERT_LT(weight_change(table, expected), 1e-5);
  });
}

TEST_P(FeatureRows, ScoresARunOfSparseRows) {
  const std::vector<std::uint64_t> starts = {2, 2, 3, 7, 12, 20, 45};
  const Buffer<float> values = random_floats(starts.back(), 1);
  const Buffer<float> weights = random_floats(kTableRows, 2);
  std::vector<std::uint32_t> indices(values.size());
  for (std::size_t k = 0; k < indices.size(); ++k) indices[k] = 7 * k % kTableRows;
  std::vector<float> scores(starts.size() - 1);
  kernels::dot_sparse_rows({starts.data(), indices.data(), values.data(), scores.size()},
                           weights.data(), 3, scores.data());
  for (std::size_t row = 0; row < scores.size(); ++row) {
    double expected = 3;
    for (std::size_t k = starts[row]; k < starts[row + 1]; ++k) {
      expected += values[k] * weights[indices[k]];
    }
    EXPECT_NEAR(scores[row], expected, 1e-4);
  }
}

}  // namespace schuss
