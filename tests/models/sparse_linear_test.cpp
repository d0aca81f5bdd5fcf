#include <cmath>

#include "schuss/base/random.h"
#include "schuss/data/sparse_rows.h"
#include "schuss/models/sparse_linear/model.h"
#include "schuss/train/trainer.h"
#include "support/testing.h"

namespace schuss::sparse_linear {
namespace {

constexpr std::size_t kFeatures = 300;
constexpr std::size_t kRows = 4;

// Rows of every length: empty, short, and full if the classes are few enough.
Support some_support(std::size_t classes) {
  return Support::of_lists(kFeatures, classes, [&](std::size_t feature, auto& list) {
    Random random(feature, Purpose::kSampling);
    for (std::size_t i = 0; i < feature % 40; ++i) list.push_back(random.below(classes));
  });
}

Examples some_examples(bool multi_label) {
  ThreadPool pool(1);
  const auto write = [](std::size_t row, std::vector<SparseEntry>& out) {
    for (std::uint32_t j = row; j < kFeatures; j += 2 + row)
      out.push_back({j, 0.05F * (j % 5 + 1)});
  };
  Examples examples = {build_sparse(kRows, kFeatures, write, pool)};
  examples.classes = Buffer<std::int32_t>(std::vector{0, 1, 1, 0});
  examples.weights = Buffer<float>(std::vector{1.0F, 2.0F, 0.5F, 1.0F});
  if (multi_label) {
    examples.label_sets = {Buffer<std::uint64_t>(std::vector<std::uint64_t>{0, 2, 3, 3, 4}),
                           Buffer<std::int32_t>(std::vector{0, 1, 1, 0})};
  }
  return examples;
}

// The training loss, from a margin for every class.
double plain_loss(const SparseLinearModel& model, std::span<const float> weights,
                  const Examples& examples) {
  const Parts parts(model.layout(), weights);
  const auto& x = std::get<SparseMatrix>(examples.features);
  double total = 0;
  for (RowIndex row = 0; row < kRows; ++row) {
    std::vector<double> margins(parts.biases.begin(), parts.biases.end());
    for (std::size_t i = x.starts[row]; i < x.starts[row + 1]; ++i) {
      model.pairs().for_each_weight(x.indices[i], [&](std::size_t k, std::size_t place) {
        margins[k] += x.values[i] * parts.weights[place];
      });
    }
    double squares = 0;
    double powers = 0;
    for (std::int32_t k = 0; k < std::ssize(margins); ++k) {
      const double sign = std::ranges::count(examples.classes_of(row), k) > 0 ? 1 : -1;
      squares += std::pow(std::max(1 - sign * margins[k], 0.0), 2) / 2;
      powers += std::exp(margins[k] - margins[examples.classes[row]]);
    }
    total += examples.weight(row) * (model.is_multi_label() ? squares : std::log(powers));
  }
  return total / kRows;
}

class SparseLinear : public InstructionSetTest {};

TEST_P(SparseLinear, HasThePlainLossAndItsGradientForAnyNumberOfClasses) {
  ThreadPool pool(1);
  const std::vector<RowIndex> rows = all_rows(kRows);
  for (const std::size_t classes : {2, 16, 77, 150, 2000}) {
    for (const bool multi_label : {false, true}) {
      const SparseLinearModel model(some_support(classes), multi_label, nullptr);
      const Examples examples = some_examples(multi_label);
      Buffer<float> weights = random_floats(model.layout().size(), classes);
      const auto objective = model.objective(examples, pool);
      const double expected = plain_loss(model, weights, examples);
      EXPECT_NEAR(objective->loss(weights, {rows}), expected, 1e-4 * expected) << classes;

      // Along the gradient itself. Among 2,000 classes the biases are fixed, and have none.
      Buffer<float> gradient(weights.size());
      objective->add_gradient(weights, {rows}, 1, gradient);
      double squared_norm = 0;
      for (const double slope : gradient) squared_norm += slope * slope;
      const auto loss_after = [&](float step) {
        Buffer<float> moved{std::span<const float>(weights)};
        objective->add_gradient(weights, {rows}, step, moved);
        return plain_loss(model, moved, examples);
      };
      EXPECT_NEAR((loss_after(1e-3F) - loss_after(-1e-3F)) / 2e-3, squared_norm,
                  0.01 * squared_norm)
          << classes;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, SparseLinear, testing::ValuesIn(InstructionSetTest::all()));

TEST(SparseLinearSupport, RefusesListsThatDoNotFit) {
  const auto opening = [](const std::vector<std::uint32_t>& stored) {
    return error_from([&] { Support(Buffer<std::uint32_t>(stored), 2, 20); });
  };
  EXPECT_EQ(opening({20, 2, 3, 19}), "(no error)");
  for (const auto& stored : std::vector<std::vector<std::uint32_t>>{
           {20}, {20, 2, 3}, {20, 2, 3, 20}, {20, 2, 3, 3}, {20, 2, 3, 4, 5}, {~0U, 0}}) {
    EXPECT_THAT(opening(stored), HasSubstr("does not fit"));
  }
}

}  // namespace
}  // namespace schuss::sparse_linear
