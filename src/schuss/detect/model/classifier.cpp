#include "schuss/detect/model/classifier.h"

#include <algorithm>

#include "schuss/models/ensemble/attribution.h"
#include "schuss/models/ensemble/family.h"
#include "schuss/preprocess/table/number_sample.h"

namespace schuss::detect {
namespace {

// A row has a value for each field: a number's feature, or a category's level. The last level
// stands for rare values, which a vocabulary has first.
class FieldWriter {
 public:
  explicit FieldWriter(const FlowEncoder& encoder)
      : numbers_(encoder.centres.size()), starts_(encoder.field_starts()) {}

  std::size_t width() const { return starts_.size() - 1; }

  void operator()(const Tile& tile, std::size_t flow, std::span<float> row) const {
    std::copy_n(tile.numbers_of(flow), numbers_, row.begin());
    std::size_t field = numbers_;
    for (const std::uint32_t feature : tile.hot_of(flow)) {
      row[field] = level_of(field, feature);
      ++field;
    }
  }

  // Each component's mean numbers and commonest levels.
  Examples typical_flows(std::span<const float> means) const {
    const std::size_t count = means.size() / starts_.back();
    Buffer<float> values(count * width());
    for (std::size_t k = 0; k < count; ++k) {
      const float* const mean = &means[k * starts_.back()];
      std::copy_n(mean, numbers_, &values[k * width()]);
      for (std::size_t field = numbers_; field < width(); ++field) {
        const float* const most =
            std::max_element(mean + starts_[field], mean + starts_[field + 1]);
        values[k * width() + field] = level_of(field, most - mean);
      }
    }
    return {DenseMatrix{count, width(), std::move(values)}};
  }

 private:
  float level_of(std::size_t field, std::size_t feature) const {
    return static_cast<float>((feature == starts_[field] ? starts_[field + 1] : feature) -
                              starts_[field] - 1);
  }

  std::size_t numbers_;
  std::vector<std::size_t> starts_;
};

std::vector<Knots> knots_for(const Examples& examples, std::size_t numbers, ThreadPool& pool) {
  constexpr std::size_t kSampledRows = 32'768;
  constexpr std::size_t kMostBins = 16;
  const auto& matrix = std::get<DenseMatrix>(examples.features);
  const std::vector<RowIndex> rows = spread_sample(all_rows(matrix.rows), kSampledRows);
  const Dataset data = {"the flows", matrix};
  const PreprocessOptions options;
  std::vector<std::string> doubts;
  const Responses responses({data, rows, Task::kClassification, examples, options, doubts}, rows);
  std::vector<Knots> knots(numbers);
  pool.run(numbers, [&](std::size_t number, int /*thread*/) {
    std::vector<float> values(rows.size());
    std::ranges::transform(rows, values.begin(), [&](RowIndex row) {
      return matrix.values[row * matrix.columns + number];
    });
    const std::vector<Bin> bins = find_bins(rows.size(), 0, rows, values, responses, kMostBins);
    for (std::size_t row = 0; row < matrix.rows; ++row) {
      const float value = matrix.values[row * matrix.columns + number];
      values.front() = std::min(values.front(), value);
      values.back() = std::max(values.back(), value);
    }
    knots[number] = place_knots(std::move(values), bins);
  });
  return knots;
}

Problem problem_for(std::size_t classes, std::span<const Knots> knots, const FlowEncoder& encoder) {
  Problem problem = {.task = Task::kClassification, .classes = classes};
  for (const auto& [places, ties] : knots)
    problem.fields.push_back({Field::kNumber, 0, places, ties});
  for (const Vocabulary& words : encoder.vocabularies) {
    problem.fields.push_back({Field::kCategory, words.size()});
  }
  problem.input = {problem.fields.size()};
  return problem;
}

Classifier untrained(const Problem& problem, const ModelOptions& options,
                     std::vector<Knots> knots) {
  const std::shared_ptr<const Model> model = ensemble::family().make(problem, options);
  return {std::move(knots), std::static_pointer_cast<const ensemble::Ensemble>(model)};
}

class EnsembleMargins final : public ClassMargins {
 public:
  EnsembleMargins(const Classifier& classifier, const FlowEncoder& encoder,
                  std::span<const float> references)
      : classes_(classifier.model->outputs()),
        write_(encoder),
        scorer_(classifier.model->scorer(classifier.weights)),
        attribution_(*classifier.model, classifier.weights, write_.typical_flows(references),
                     Tile::kRows),
        fields_(Tile::kRows * write_.width()),
        flows_{DenseMatrix{Tile::kRows, write_.width(), {fields_, nullptr}}},
        scores_(Tile::kRows * classes_) {}

  void find(const Tile& tile, float* out) override {
    const std::size_t width = write_.width();
    for (std::size_t row = 0; row < tile.rows; ++row)
      write_(tile, row, {&fields_[row * width], width});
    scorer_->score(flows_, std::span(rows_).first(tile.rows), scores_, own_thread_);
    for (std::size_t row = 0; row < tile.rows; ++row) {
      const float* const scores = &scores_[row * classes_];
      for (std::size_t k = 1; k < classes_; ++k)
        out[(k - 1) * Tile::kRows + row] = scores[k] - scores[0];
    }
  }

  void blame(const Tile& /*tile*/, std::span<const Suspect> suspects, float* out) override {
    questions_.clear();
    for (const auto& [row, component, kind] : suspects)
      questions_.push_back({row, component, kind});
    attribution_.find(flows_, questions_, out);
  }

 private:
  std::size_t classes_;
  FieldWriter write_;
  std::unique_ptr<Scorer> scorer_;
  ensemble::Attribution attribution_;
  ThreadPool own_thread_{1};

  Buffer<float> fields_;  // Of the last tile.
  Examples flows_;        // A view of those.
  std::vector<RowIndex> rows_ = all_rows(Tile::kRows);
  Buffer<float> scores_;
  std::vector<ensemble::Attribution::Question> questions_;
};

}  // namespace

Classifier Classifier::fit(std::span<const FlowValues* const> classes, const FlowEncoder& encoder,
                           const Fitting& fitting) {
  const FieldWriter write(encoder);
  const Examples examples = fitting.examples_of(classes, encoder, write.width(), write);
  const std::vector<RowIndex> rows = all_rows(examples.rows());
  std::vector<Knots> knots = knots_for(examples, encoder.centres.size(), fitting.pool);
  Problem problem = problem_for(classes.size(), knots, encoder);
  problem.cases = static_cast<double>(rows.size());

  // A table's default size is no more accurate on flows, and scores them far more slowly.
  ModelOptions size = {.model = "ensemble(2,32,2)"};
  TrainerOptions method = {.seed = fitting.seed};
  ensemble::family().recommend(problem, examples, rows, size, method);
  Classifier classifier = untrained(problem, size, std::move(knots));
  const Model& model = *classifier.model;
  Buffer<float> weights(model.layout().size());
  model.initialize(weights, examples, rows, fitting.seed, fitting.pool);
  const TrainerSummary summary =
      minimize(*model.objective(examples, fitting.pool), weights, rows, method, fitting.pool,
               {.on_progress = std::bind_front(&Fitting::goes_on, &fitting)});
  if (summary.stop_reason == StopReason::kDiverged) throw Error("training the classifier diverged");
  model.finish(weights, examples, rows, fitting.pool);
  classifier.weights = std::move(weights);
  return classifier;
}

Classifier Classifier::of_shape(const std::string& spec, std::size_t classes,
                                std::vector<Knots> knots, const FlowEncoder& encoder) {
  if (!ensemble::family().knows(spec)) throw Error("its classifier is no ensemble");
  const Problem problem = problem_for(classes, knots, encoder);
  return untrained(problem, {.model = spec}, std::move(knots));
}

std::unique_ptr<ClassMargins> Classifier::margins(const FlowEncoder& encoder,
                                                  std::span<const float> references) const {
  return std::make_unique<EnsembleMargins>(*this, encoder, references);
}

}  // namespace schuss::detect
