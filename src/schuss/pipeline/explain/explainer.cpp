#include "schuss/pipeline/explain/explainer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schuss/base/text.h"
#include "schuss/models/linear/linear_model.h"
#include "schuss/pipeline/decision.h"
#include "schuss/pipeline/explain/walks.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

constexpr std::size_t kRowsInBlock = 512;
constexpr std::size_t kStepsInTask = 4096;
constexpr std::size_t kMostPermutations = 1 << 16;

// As many as take about a fifth of a millisecond for a row, in pairs.
std::size_t default_walks(const TrainedModel& trained) {
  constexpr std::size_t kMultiplications = 16'000'000;
  constexpr std::size_t kFewestPairs = 2;
  constexpr std::size_t kMostPairs = 32;  // One for each row of a background.
  std::size_t for_a_score = 1;
  for (const Tensor& tensor : trained.model->layout().tensors()) {
    if (!tensor.name.ends_with("embedding")) for_a_score += tensor.size();
  }
  const std::size_t pairs = kMultiplications / for_a_score / trained.preprocessor.columns() / 2;
  return 2 * std::clamp(pairs, kFewestPairs, kMostPairs);
}

}  // namespace

Option permutations_option(ExplainOptions& options) {
  return {"permutations", options.permutations, syntax::integer(1, kMostPermutations),
          "Orders of the columns to try for each row; more share out interactions more exactly. "
          "Default: 4 to 64, by the model's size"};
}

void require_explainable(const TrainedModel& trained) {
  if (Background::suits(trained)) return;
  const Task task = trained.preprocessor.task();
  throw UsageError(
      "only a class or a number that is predicted from columns can be explained, and "
      "this model {}",
      task == Task::kClustering ? "finds clusters"
      : task == Task::kTagging  ? "tags sentences"
                                : "takes images");
}

Dataset without_answers(Dataset data) {
  data.labels.reset();
  data.weights = {};
  return data;
}

class Explainer::State {
 public:
  State(const TrainedModel& trained, const Examples& examples, const ExplainOptions& options,
        ThreadPool& pool, const Background& background)
      : trained_(trained),
        examples_(examples),
        pool_(pool),
        decider_(trained),
        scores_(trained.model->outputs()),
        walks_(options.permutations.value_or(default_walks(trained))),
        background_(background.rows_like(examples)),
        walkers_(pool.threads()) {
    const auto* linear_model = dynamic_cast<const linear::LinearModel*>(trained.model.get());
    if (linear_model != nullptr)
      coefficients_ = linear_model->coefficients(trained.weights, examples.scaling);
    name_outputs();
    list_features();
    find_baseline();
  }

  void explain(std::span<const RowIndex> rows,
               const std::function<void(std::size_t, const Contributions&)>& use) {
    for (std::size_t first = 0; first < rows.size(); first += kRowsInBlock) {
      std::vector<Contributions> block = contributions_of(
          std::min(kRowsInBlock, rows.size() - first), [&](std::size_t i, Background::Row& row) {
            read_entries(examples_, rows[first + i], row);
          });
      for (std::size_t i = 0; i < block.size(); ++i) {
        if (offset_column_) credit_offset(examples_.offset(rows[first + i]), block[i]);
        use(first + i, block[i]);
      }
    }
  }

  std::vector<std::string> outputs;
  std::string units;
  std::vector<double> baseline;

 private:
  void name_outputs() {
    const Preprocessor& preprocessor = trained_.preprocessor;
    outputs = preprocessor.classes();
    if (outputs.size() == 2 && !decider_.is_multi_label())
      outputs = {preprocessor.classes()[decider_.positive()]};
    if (outputs.empty()) {
      outputs = {preprocessor.label_name().empty() ? "prediction" : preprocessor.label_name()};
      const Regression& regression = preprocessor.regression();
      outputs.insert(outputs.end(), regression.other_targets.begin(),
                     regression.other_targets.end());
      if (regression.loss.has_log_link()) units = "log";
    } else {
      units = decider_.has_log_odds() || decider_.is_multi_label() ? "log-odds" : "score";
    }
  }

  void list_features() {
    const Preprocessor& preprocessor = trained_.preprocessor;
    column_of_.resize(preprocessor.input_shape().size());
    for (std::size_t j = 0; j < column_of_.size(); ++j) column_of_[j] = preprocessor.column_of(j);
    const std::optional<Regression::Offset>& offset = preprocessor.regression().offset;
    for (std::uint32_t column = 0; offset && column < preprocessor.columns(); ++column) {
      if (preprocessor.column(column).name == offset->column) offset_column_ = column;
    }
    if (std::holds_alternative<DenseMatrix>(examples_.features)) {
      usual_features_ = all_rows(column_of_.size());
      return;
    }
    for (const Background::Row& row : background_)
      std::ranges::transform(row, std::back_inserter(usual_features_), &SparseEntry::index);
    std::ranges::sort(usual_features_);
    usual_features_.erase(std::unique(usual_features_.begin(), usual_features_.end()),
                          usual_features_.end());
  }

  void find_baseline() {
    const std::size_t count = background_.size();
    const Walker& first = walker(0);
    std::vector<double> mean(scores_);
    for (std::size_t i = 0; i < first.starts().size(); ++i)
      mean[i % scores_] += first.starts()[i] / static_cast<double>(count);
    for (std::size_t k = 0; k < scores_; ++k) {
      mean[k] += trained_.preprocessor.target_origin();
      if (decider_.has_log_odds() && !decider_.corrections().empty())
        mean[k] += std::log(decider_.corrections()[k]);
    }
    append_outputs(mean, baseline);

    const std::vector<Contributions> own =
        contributions_of(count, [&](std::size_t i, Background::Row& row) { row = background_[i]; });
    offsets_ = {own.front().columns, std::vector<double>(own.front().values.size())};
    for (const Contributions& row : own) {
      for (std::size_t i = 0; i < row.values.size(); ++i)
        offsets_.values[i] += row.values[i] / static_cast<double>(count);
    }
  }

  Walker& walker(int thread) {
    std::optional<Walker>& own = walkers_[thread];
    return own ? *own : own.emplace(trained_, examples_, background_, walks_);
  }

  template <class Read>
  std::vector<Contributions> contributions_of(std::size_t count, const Read& read) {
    const std::size_t steps = walks_ * std::min<std::size_t>(trained_.preprocessor.columns(), 64);
    const std::size_t tasks = divide_up(count, divide_up(kStepsInTask, steps));
    std::vector<Contributions> all(count);
    pool_.run(tasks, [&](std::size_t task, int thread) {
      const Share share(count, tasks, task);
      std::vector<Comparison> rows;
      Background::Row entries;
      for (std::size_t i = share.first; i < share.end(); ++i) {
        read(i, entries);
        rows.push_back(compare(entries));
        if (coefficients_) credit_linearly(rows.back());
      }
      if (!coefficients_) walker(thread).credit(rows);
      for (std::size_t i = 0; i < share.count; ++i) all[share.first + i] = by_column(rows[i]);
    });
    return all;
  }

  Comparison compare(const Background::Row& entries) const {
    Comparison row;
    const auto add = [&](std::uint32_t feature, float value) {
      const auto place = static_cast<std::uint32_t>(row.features.size());
      if (row.players.empty() || row.players.back().column != column_of_[feature])
        row.players.push_back({column_of_[feature], place, place});
      ++row.players.back().end;
      row.features.push_back(feature);
      row.values.push_back(value);
    };
    auto usual = usual_features_.begin();
    for (const auto [feature, value] : entries) {
      for (; usual != usual_features_.end() && *usual <= feature; ++usual) {
        if (*usual < feature) add(*usual, 0);
      }
      add(feature, value);
    }
    for (; usual != usual_features_.end(); ++usual) add(*usual, 0);
    return row;
  }

  // weight * (value - mean). The first of two classes has no weights.
  void credit_linearly(Comparison& row) const {
    const std::size_t width = coefficients_->intercepts.size();
    row.credits.assign(row.players.size() * scores_, 0);
    auto mean = background_.front().begin();
    for (std::size_t player = 0; player < row.players.size(); ++player) {
      double* const credits = &row.credits[(player + 1) * scores_ - width];
      for (std::size_t i = row.players[player].first; i < row.players[player].end; ++i) {
        double change = row.values[i];
        if (mean != background_.front().end() && mean->index == row.features[i])
          change -= (mean++)->value;
        for (std::size_t k = 0; k < width; ++k)
          credits[k] += coefficients_->weights[k * column_of_.size() + row.features[i]] * change;
      }
    }
  }

  // A column is two players if it has a second feature at the end of a wide matrix.
  Contributions by_column(const Comparison& row) const {
    std::vector<RowIndex> order = all_rows(row.players.size());
    std::ranges::sort(order, {}, [&](RowIndex player) { return row.players[player].column; });
    Contributions result;
    std::vector<double> sums(scores_);
    std::size_t offset = 0;
    for (auto player = order.begin(); player != order.end();) {
      const std::uint32_t column = result.columns.emplace_back(row.players[*player].column);
      std::ranges::fill(sums, 0);
      for (; player != order.end() && row.players[*player].column == column; ++player) {
        for (std::size_t k = 0; k < scores_; ++k) sums[k] += row.credits[*player * scores_ + k];
      }
      append_outputs(sums, result.values);
      if (offset == offsets_.columns.size() || offsets_.columns[offset] != column) continue;
      const std::span<double> own = std::span(result.values).last(outputs.size());
      for (std::size_t k = 0; k < own.size(); ++k)
        own[k] -= offsets_.values[offset * own.size() + k];
      ++offset;
    }
    return result;
  }

  // The walks have no offset, which adds to each output as it is.
  void credit_offset(double offset, Contributions& row) const {
    const auto place = std::ranges::lower_bound(row.columns, offset_column_.value());
    row.values.insert(row.values.begin() + (place - row.columns.begin()) * std::ssize(outputs),
                      outputs.size(), offset);
    row.columns.insert(place, offset_column_.value());
  }

  // A softmax ignores what all scores share, so that is taken out.
  void append_outputs(std::span<const double> scores, std::vector<double>& out) const {
    if (trained_.preprocessor.task() == Task::kRegression) scores = scores.first(outputs.size());
    if (scores.size() > outputs.size())
      return out.push_back(scores[decider_.positive()] - scores[1 - decider_.positive()]);
    const double shared = decider_.has_log_odds()
                              ? std::accumulate(scores.begin(), scores.end(), 0.0) / scores.size()
                              : 0;
    for (const double score : scores) out.push_back(score - shared);
  }

  const TrainedModel& trained_;
  const Examples& examples_;
  ThreadPool& pool_;
  Decider decider_;
  std::size_t scores_;
  std::size_t walks_;
  std::vector<Background::Row> background_;
  std::optional<linear::Coefficients> coefficients_;
  std::optional<std::uint32_t> offset_column_;
  std::vector<std::uint32_t> column_of_;        // For each feature.
  std::vector<std::uint32_t> usual_features_;   // Those that any background row has.
  Contributions offsets_;                       // The mean of the background's own.
  std::vector<std::optional<Walker>> walkers_;  // For each thread.
};

Explainer::Explainer(const TrainedModel& trained, const Examples& examples,
                     const ExplainOptions& options, ThreadPool& pool,
                     std::vector<std::string>& notices) {
  require_explainable(trained);
  if (trained.background) {
    state_ = std::make_unique<State>(trained, examples, options, pool, *trained.background);
    return;
  }
  if (examples.rows() < 2) {
    throw Error(
        "this model keeps nothing of its training rows to compare a single row with; give "
        "more rows, or train it again with schuss train");
  }
  notices.emplace_back(
      "this model keeps nothing of its training rows, so these rows are compared with one another");
  const Examples unweighted = {examples.features, examples.scaling};
  state_ =
      std::make_unique<State>(trained, examples, options, pool,
                              Background::learn(trained, unweighted, all_rows(examples.rows())));
}

Explainer::~Explainer() = default;

const std::vector<std::string>& Explainer::outputs() const { return state_->outputs; }

const std::string& Explainer::units() const { return state_->units; }

const std::vector<double>& Explainer::baseline() const { return state_->baseline; }

void Explainer::explain(std::span<const RowIndex> rows,
                        const std::function<void(std::size_t, const Contributions&)>& use) {
  state_->explain(rows, use);
}

}  // namespace schuss
