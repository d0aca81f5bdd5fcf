#include "schuss/models/ensemble/ensemble.h"

#include <algorithm>
#include <cmath>

#include "schuss/optim/gradient_check.h"
#include "schuss/preprocess/table/knots.h"
#include "support/testing.h"

namespace schuss::ensemble {
namespace {

const std::vector<float> kKnots = {-1.5F, -0.5F, 0, 0.25F, 1, 1.5F};
const std::vector<float> kTies = {0.9F, 0.2F, 0, 0.7F, 1};
constexpr std::size_t kTerms = 5;

// Of a text, a number with gaps, one that drifts, and categories of 2 and 9 listed levels. Further
// numbers make more fields than a vector has lanes.
std::vector<Field> every_kind_of_field(bool with_text) {
  std::vector<Field> fields = {
      {.kind = Field::kNumber, .knots = kKnots, .ties = kTies, .has_gaps = true},
      {.kind = Field::kNumber, .knots = kKnots, .ties = kTies, .drifts = true},
      {.kind = Field::kCategory, .levels = 3},
      {.kind = Field::kCategory, .levels = 10}};
  fields.resize(19, {.kind = Field::kNumber, .knots = {-1, 0, 2}, .ties = {0.5F, 0.5F}});
  if (with_text) fields.insert(fields.begin() + 1, {.kind = Field::kText, .levels = kTerms});
  return fields;
}

Examples random_examples(std::span<const Field> fields, std::size_t rows, std::size_t classes) {
  Random random(1, Purpose::kInitialWeights);
  std::vector<float> values;
  for (std::size_t row = 0; row < rows; ++row) {
    for (const Field& field : fields) {
      for (std::size_t i = 0; i < field.features(); ++i) {
        const double value = field.kind == Field::kCategory
                                 ? std::floor(random.uniform(0, static_cast<double>(field.levels)))
                                 : random.normal();
        values.push_back(field.has_gaps && row % 4 == 0 ? NAN : static_cast<float>(value));
      }
    }
  }
  const auto buffer_of = []<class T>(std::size_t count, T /*type*/, const auto& value_at) {
    Buffer<T> buffer(count);
    for (std::size_t i = 0; i < count; ++i) buffer[i] = static_cast<T>(value_at(i));
    return buffer;
  };
  const std::size_t columns = values.size() / rows;
  Buffer<float> stored = buffer_of(values.size(), 0.0F, [&](auto i) { return values[i]; });
  Examples examples;
  if (columns == fields.size()) {
    examples.features = DenseMatrix{rows, columns, std::move(stored)};
  } else {
    examples.features = SparseMatrix{
        rows, columns, buffer_of(rows + 1, std::uint64_t{}, [&](auto i) { return i * columns; }),
        buffer_of(values.size(), std::uint32_t{}, [&](auto i) { return i % columns; }),
        std::move(stored)};
  }
  if (classes == 0) examples.targets = random_floats(rows, 2);
  if (classes > 0) examples.classes = buffer_of(rows, 0, [&](auto i) { return i % classes; });
  examples.weights = buffer_of(rows, 0.0F, [](auto i) { return i % 3 == 0 ? 2 : 0.5; });
  return examples;
}

// An ensemble whose weights have moved from their start, on random rows.
struct Trial {
  Trial(std::size_t classes, bool with_text, std::size_t count)
      : fields(every_kind_of_field(with_text)),
        examples(random_examples(fields, count, classes)),
        model({3, 70, 3},
              {.task = classes > 0 ? Task::kClassification : Task::kRegression,
               .classes = classes,
               .targets = {0, 1},
               .fields = fields},
              classes > 0 ? 0.1 : 0),
        weights(model.layout().size()),
        rows(all_rows(count)) {
    ThreadPool pool(1);
    model.initialize(weights, examples, rows, 1, pool);
    const Buffer<float> noise = random_floats(weights.size(), 5);
    for (const Tensor& tensor : model.layout().tensors()) {
      if (tensor.role != Role::kWeight || tensor.name.ends_with("embedding")) continue;
      for (std::size_t i = tensor.offset; i < tensor.offset + tensor.size(); ++i)
        weights[i] += 0.1F * noise[i];
    }
  }

  std::vector<float> gradient(std::span<const RowIndex> batch, int threads) {
    ThreadPool pool(threads);
    Buffer<float> target(weights.size());
    model.objective(examples, pool)->add_gradient(weights, {batch}, 1, target);
    return {target.begin(), target.end()};
  }

  std::vector<Field> fields;
  Examples examples;
  Ensemble model;
  Buffer<float> weights;
  std::vector<RowIndex> rows;
};

// The weight `regularization` follows the held-out rows, and so has no gradient of the loss.
class WithFixedRegularization final : public Objective {
 public:
  WithFixedRegularization(const Trial& trial, ThreadPool& pool)
      : whole_(trial.model.objective(trial.examples, pool)),
        place_(trial.model.shared().regularization) {}

  const Layout& layout() const override { return whole_->layout(); }
  double add_gradient(std::span<const float> weights, const Batch& batch, float scale,
                      std::span<float> target) override {
    Buffer<float> fixed(weights.size());
    std::ranges::copy(weights, fixed.begin());
    fixed[place_] = 1;
    const double loss = whole_->add_gradient(fixed, batch, scale, target);
    target[place_] = 0;
    return loss;
  }

 private:
  std::unique_ptr<Objective> whole_;
  std::size_t place_;
};

}  // namespace

SCHUSS_SUITE_ON_EACH_INSTRUCTION_SET(Ensembles);

TEST_P(Ensembles, PassTheGradientCheck) {
  ThreadPool pool(1);
  for (const std::size_t classes : {0, 2, 5}) {
    for (const bool with_text : {false, true}) {
      const Trial trial(classes, with_text, 7);
      WithFixedRegularization objective(trial, pool);
      const auto check = check_gradient(objective, trial.weights, {trial.rows}, 12);
      EXPECT_LT(check.error, 0.01) << classes << " classes: " << check.worst;
    }
  }
}

TEST_P(Ensembles, LookUpAStraightLineBetweenKnotsAndLevelOffBeyondThem) {
  const std::vector<Field> fields = every_kind_of_field(false);
  const Examples examples = random_examples(fields, 50, 0);
  const std::vector<RowIndex> rows = all_rows(50);
  const Embedding embedding(fields, kEmbeddingWidth);
  const Buffer<float> table = random_floats(embedding.table_size(), 4);
  Embedding::Found found(embedding, rows.size());
  Buffer<float> inputs(rows.size() * embedding.stride());
  embedding.find(examples, rows, found);
  embedding.look_up(examples, rows, found, table.data(), inputs.data());

  for (const RowIndex row : rows) {
    for (const Embedding::Slot& slot : embedding.slots()) {
      const float x = std::get<DenseMatrix>(examples.features).at(row, slot.feature);
      const std::vector<float>& knots = slot.field.knots;
      std::size_t low = std::isnan(x) ? knots.size() : knots.empty() ? std::size_t(x) : 0;
      while (low + 2 < knots.size() && x >= knots[low + 1]) ++low;
      const float fraction =
          low < knots.size()
              ? std::clamp((x - knots[low]) / (knots[low + 1] - knots[low]), 0.0F, 1.0F)
              : 0;
      for (std::size_t i = 0; i < slot.inputs; ++i) {
        const float* const at = &table[(slot.first_row + low) * kEmbeddingWidth + i];
        EXPECT_NEAR(inputs[row * embedding.stride() + slot.first_input + i],
                    std::lerp(at[0], at[kEmbeddingWidth], fraction), 1e-5);
      }
    }
  }
}

TEST_P(Ensembles, ScoreWalksAsTheyScoreEachRow) {
  ThreadPool pool(1);
  for (const bool with_text : {false, true}) {
    Trial trial(with_text ? 0 : 5, with_text, 1);
    trial.weights[trial.model.shared().calibration] = 1;
    // Two walks between three rows, which change one field and then two at a time.
    const Examples ends = random_examples(trial.fields, 3, 0);
    const auto& given = with_text ? std::get<SparseMatrix>(ends.features).values
                                  : std::get<DenseMatrix>(ends.features).values;
    const std::size_t columns = given.size() / 3;
    std::vector<float> values;
    std::vector<WalkStep> steps;
    for (const std::size_t pace : {1, 2}) {
      std::vector<float> row(&given[(pace - 1) * columns], &given[pace * columns]);
      WalkStep step;
      for (std::size_t field = 0; field < trial.fields.size();) {
        values.insert(values.end(), row.begin(), row.end());
        steps.push_back(step);
        step.first = step.end;
        for (std::size_t i = 0; i < pace && field < trial.fields.size(); ++i)
          step.end += trial.fields[field++].features();
        std::copy_n(&given[pace * columns], step.end, row.begin());
      }
    }
    Examples mixtures = random_examples(trial.fields, steps.size(), 0);
    (with_text ? std::get<SparseMatrix>(mixtures.features).values
               : std::get<DenseMatrix>(mixtures.features).values) = Buffer<float>(values);

    const auto scorer = trial.model.scorer(trial.weights);
    std::vector<float> each(steps.size() * trial.model.outputs());
    std::vector<float> walked(each.size());
    scorer->score_walks(mixtures, all_rows(steps.size()), steps, walked, pool);
    scorer->score(mixtures, all_rows(steps.size()), each, pool);
    EXPECT_GT(std::abs(each[0] - each[each.size() - trial.model.outputs()]), 1e-3);
    for (std::size_t i = 0; i < each.size(); ++i) EXPECT_NEAR(walked[i], each[i], 1e-5) << i;
  }
}

TEST(Ensemble, HasTheSameGradientOnAnyNumberOfThreads) {
  Trial trial(3, true, 300);
  EXPECT_EQ(trial.gradient(trial.rows, 1), trial.gradient(trial.rows, 3));
}

TEST(Ensemble, TeachesEachRowToAllMembersButThatOfItsFold) {
  Trial trial(0, false, 400);
  ThreadPool pool(1);
  const std::vector<Folds> folds = folds_of(trial.model.embedding(), trial.examples, {0, 1}, pool);
  std::vector<int> held(trial.model.voters().size());
  for (const RowIndex& row : trial.rows) {
    const std::vector<float> gradient = trial.gradient({&row, 1}, 1);
    for (std::size_t m = 0; m < held.size(); ++m) {
      const bool learns = gradient[trial.model.voters()[m].layers.back().bias] != 0;
      EXPECT_EQ(learns, (folds[row] >> m & 1U) == 0);
      held[m] += learns ? 0 : 1;
    }
  }
  EXPECT_THAT(held, testing::Each(AllOf(testing::Gt(30), testing::Lt(70))));
}

TEST(Knots, SpanTheValuesAndComeLooseAcrossABin) {
  std::vector<float> values;
  for (int i = 0; i <= 1000; ++i) values.push_back(static_cast<float>(i) / 500 - 1);
  const Bin jump = {values[601], values[602], 0};
  const Knots knots = place_knots(values, {&jump, 1});
  EXPECT_EQ(knots.places.front(), -1);
  EXPECT_EQ(knots.places.back(), 1);
  const auto loosest = std::ranges::min_element(knots.ties) - knots.ties.begin();
  EXPECT_EQ(knots.places[loosest], jump.low);
  EXPECT_EQ(knots.places[loosest + 1], jump.high);
}

}  // namespace schuss::ensemble
