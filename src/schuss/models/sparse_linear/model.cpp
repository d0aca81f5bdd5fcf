#include "schuss/models/sparse_linear/model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schuss/base/prefetch.h"
#include "schuss/kernels/activations.h"
#include "schuss/kernels/arrays.h"
#include "schuss/kernels/class_scores.h"
#include "schuss/models/class_counts.h"
#include "schuss/models/row_reader.h"
#include "schuss/models/sparse_linear/calibration.h"
#include "schuss/models/sparse_linear/naive_bayes.h"
#include "schuss/models/sparse_linear/objective.h"
#include "schuss/optim/sample.h"
#include "schuss/train/trainer.h"

namespace schuss::sparse_linear {
namespace {

class SparseScorer final : public Scorer {
 public:
  SparseScorer(const SparseLinearModel& model, std::span<const float> weights)
      : rows_(model.pairs().rows()), parts_(model.layout(), weights) {}

  void score(const Examples& examples, std::span<const RowIndex> rows, std::span<float> scores,
             ThreadPool& pool) override {
    const RowReader reader(examples);
    const std::vector<std::uint32_t> every = all_rows(reader.is_sparse() ? 0 : reader.columns());
    ScratchForThreads scratch(reader, pool);
    const std::size_t tasks = divide_up(rows.size(), 64);
    pool.run(tasks, [&](std::size_t task, int thread) {
      const Share share(rows.size(), tasks, task);
      for (std::size_t i = share.first; i < share.end(); ++i) {
        kernels::FeatureRow x = reader.read(rows[i], scratch[thread]);
        if (x.indices == nullptr) x.indices = every.data();
        score_row(x, &scores[i * rows_.width]);
      }
    });
  }

 private:
  void score_row(const kernels::FeatureRow& x, float* out) const {
    for (std::size_t i = 0; i < x.count; ++i) prefetch_line(rows_.starts + x.indices[i]);
    std::ranges::copy(parts_.biases, out);
    kernels::add_class_scores(x, rows_, parts_.weights.data(), {}, out);
    kernels::bend_and_shift({parts_.slope, kKnee, parts_.bend}, parts_.shifts.data(), out,
                            rows_.width);
  }

  kernels::ClassRows rows_;
  Parts<const float> parts_;
};

// The share of the rows that has each class, which is never 0 or 1.
std::vector<float> class_shares(const Examples& examples, std::span<const RowIndex> rows,
                                std::size_t classes) {
  std::vector<float> shares(classes);
  std::ranges::transform(
      smoothed_class_counts(examples, rows, classes), shares.begin(),
      [&](double count) { return count / static_cast<double>(rows.size() + 1); });
  return shares;
}

// The margins of rows that were not learnt, as new rows would have them. A new row lacks the terms
// that training never saw, so its other terms are larger. `biases` may be empty.
Buffer<float> held_margins(const Support& support, std::span<const float> weights,
                           std::span<const float> biases, const HeldRows& held) {
  const std::size_t classes = support.classes();
  Buffer<float> margins(held.rows.size() * classes);
  const RowReader reader(held.examples);
  RowReader::Scratch scratch(reader);
  const std::vector<std::uint32_t> every = all_rows(reader.is_sparse() ? 0 : reader.columns());
  for (std::size_t i = 0; i < held.rows.size(); ++i) {
    kernels::FeatureRow x = reader.read(held.rows[i], scratch);
    if (x.indices == nullptr) x.indices = every.data();
    float all = 0;
    float unseen = 0;
    for (std::size_t j = 0; j < x.count; ++j) {
      const kernels::ClassRows::Start* const start = support.rows().starts + x.indices[j];
      const auto own = weights.subspan(start[0].weight, start[1].weight - start[0].weight);
      all += x.values[j] * x.values[j];
      if (!own.empty() && std::ranges::all_of(own, [](float weight) { return weight == 0; }))
        unseen += x.values[j] * x.values[j];
    }
    const bool has_length_one = std::abs(all - 1) < 1e-3F && unseen < 0.99F;
    std::ranges::copy(biases, &margins[i * classes]);
    kernels::add_class_scores(x, support.rows(), weights.data(),
                              {has_length_one ? 1 / std::sqrt(1 - unseen) : 1},
                              &margins[i * classes]);
  }
  return margins;
}

}  // namespace

SparseLinearModel::SparseLinearModel(Support support, bool multi_label,
                                     std::shared_ptr<const Recipe> recipe)
    : support_(std::move(support)), multi_label_(multi_label), recipe_(std::move(recipe)) {
  layout_.add({"weight", {std::max<std::size_t>(support_.weights(), 1)}});
  layout_.add({"bias", {outputs()}, Role::kBias});
  // These have no gradient, so they stay as they are until `finish`.
  layout_.add({"calibration.slope", {1}, Role::kBias});
  layout_.add({"calibration.bend", {1}, Role::kBias});
  layout_.add({"calibration.shift", {outputs()}, Role::kBias});
}

// The biases are the best margins for a row without features.
void SparseLinearModel::initialize(std::span<float> weights, const Examples& examples,
                                   std::span<const RowIndex> rows, std::uint64_t /*seed*/,
                                   ThreadPool& /*pool*/) const {
  const Parts parts(layout_, weights);
  const std::vector<float> shares = class_shares(examples, rows, outputs());
  std::ranges::transform(shares, parts.biases.begin(), [this](float share) {
    return multi_label_ ? 2 * share - 1 : std::log(share);
  });
  parts.slope = 1;
  if (multi_label_) calibrate_sigmoids({examples}, parts);
}

std::unique_ptr<Objective> SparseLinearModel::objective(const Examples& examples,
                                                        ThreadPool& /*pool*/) const {
  return make_objective(*this, recipe_ ? *recipe_ : Recipe(), examples);
}

void SparseLinearModel::finish(std::span<float> weights, const Examples& examples,
                               std::span<const RowIndex> rows, ThreadPool& pool) const {
  if (!recipe_ || recipe_->held_rows.empty()) return;
  const Parts parts(layout_, weights);
  HeldRows held = {examples, recipe_->held_rows};
  held.margins = held_margins(support_, parts.weights, parts.biases, held);
  if (multi_label_) {
    calibrate_sigmoids(held, parts);
    return learn_held_rows(weights, examples, pool);
  }

  // Counts matter less the more rows there are, so a sample will do.
  constexpr std::size_t kMostCountedRows = std::size_t{1} << 17;
  Random random(recipe_->for_held_rows.seed, Purpose::kHoldOut, 2);
  std::vector<RowIndex> counted = sample_of(rows, kMostCountedRows, random);
  std::erase_if(counted, [&](RowIndex row) { return std::ranges::binary_search(held.rows, row); });
  NaiveBayes bayes(support_, examples);
  bayes.add(counted);
  std::vector<float> log_shares = class_shares(examples, rows, outputs());
  for (float& share : log_shares) share = std::log(share);
  const Mix mix = fit_mix(held, held_margins(support_, bayes.weights(), {}, held), log_shares);

  learn_held_rows(weights, examples, pool);
  bayes.add(held.rows);
  parts.slope = std::max(mix.margins, mix.bayes);
  kernels::blend(mix.bayes / parts.slope, bayes.weights().data(), mix.margins / parts.slope,
                 parts.weights.data(), support_.weights());
  for (std::size_t k = 0; k < outputs(); ++k) {
    parts.shifts[k] =
        (mix.shares - mix.margins) * log_shares[k] + (mix.margins - parts.slope) * parts.biases[k];
  }
}

void SparseLinearModel::learn_held_rows(std::span<float> weights, const Examples& examples,
                                        ThreadPool& pool) const {
  const auto objective = make_objective(*this, {recipe_->dropout, recipe_->lead}, examples);
  minimize(*objective, weights, recipe_->held_rows, recipe_->for_held_rows, pool,
           {.keep_history = false});
}

std::unique_ptr<Scorer> SparseLinearModel::scorer(std::span<const float> weights) const {
  return std::make_unique<SparseScorer>(*this, weights);
}

double SparseLinearModel::loss(std::span<const float> scores, const Examples& examples,
                               RowIndex row) const {
  double loss = (multi_label_ ? kernels::sum_of_softplus : kernels::log_sum_exp)(scores.data(),
                                                                                 scores.size());
  for (const std::int32_t k : examples.classes_of(row)) {
    if (k != kUnknownClass) loss -= scores[k];
  }
  return std::max(loss, 0.0);
}

bool SparseLinearModel::to_probabilities(std::span<float> scores) const {
  if (multi_label_) {
    kernels::activate({kernels::Activation::kSigmoid}, scores.data(), scores.data(), scores.size());
  } else {
    kernels::softmax(scores.data(), scores.size());
  }
  return true;
}

GrownModel grow(const SparseLinearModel& earlier, std::span<const float> weights,
                const Growth& growth, const Support* more) {
  const Support& before = earlier.pairs();
  std::vector<std::uint32_t> places(before.classes());
  for (std::uint32_t k = 0; k < growth.classes.size(); ++k) {
    if (growth.classes[k] != kNew) places[growth.classes[k]] = k;
  }
  const auto for_each_earlier = [&](std::size_t feature, const auto& visit) {
    if (growth.features[feature] != kNew) before.for_each_weight(growth.features[feature], visit);
  };
  const auto list = [&](std::size_t feature, std::vector<std::uint32_t>& classes) {
    for_each_earlier(feature, [&](auto k, auto /*place*/) { classes.push_back(places[k]); });
    if (more != nullptr)
      more->for_each_weight(feature, [&](auto k, auto /*place*/) { classes.push_back(k); });
  };
  const auto model = std::make_shared<const SparseLinearModel>(
      Support::of_lists(growth.features.size(), growth.classes.size(), list),
      earlier.is_multi_label(), nullptr);

  Buffer<float> grown(model->layout().size());
  const Parts from(earlier.layout(), weights);
  const Parts to(model->layout(), std::span<float>(grown));
  std::vector<float> row(growth.classes.size());
  for (std::size_t feature = 0; feature < growth.features.size(); ++feature) {
    for_each_earlier(feature, [&](auto k, auto place) { row[places[k]] = from.weights[place]; });
    model->pairs().for_each_weight(
        feature, [&](auto k, auto place) { to.weights[place] = std::exchange(row[k], 0); });
  }
  // A new class starts as the least likely one would without its weights.
  const std::size_t rarest = std::ranges::min_element(from.biases) - from.biases.begin();
  for (std::size_t k = 0; k < growth.classes.size(); ++k) {
    const std::size_t source = growth.classes[k] != kNew ? growth.classes[k] : rarest;
    to.biases[k] = from.biases[source];
    to.shifts[k] = from.shifts[source];
  }
  to.slope = from.slope;
  to.bend = from.bend;
  return {model, std::move(grown)};
}

}  // namespace schuss::sparse_linear
