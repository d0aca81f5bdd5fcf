#include "schuss/models/linear/linear_model.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "schuss/base/quantile.h"
#include "schuss/kernels/multiply.h"
#include "schuss/kernels/rows.h"
#include "schuss/models/class_counts.h"
#include "schuss/models/linear/objective.h"
#include "schuss/models/row_reader.h"
#include "schuss/models/softmax_loss.h"

namespace schuss::linear {
namespace {

class LinearScorer final : public Scorer {
 public:
  LinearScorer(const LinearModel& model, std::span<const float> weights)
      : weights_(weights.data()),
        biases_(&weights[model.layout().tensors()[1].offset]),
        width_(model.layout().tensors()[1].size()),
        outputs_(model.outputs()),
        head_(model.loss_function().head.get()) {}

  void score(const Examples& examples, std::span<const RowIndex> rows, std::span<float> scores,
             ThreadPool& pool) override {
    const RowReader reader(examples);
    const std::size_t task_rows =
        reader.is_sparse() ? 256 : std::clamp<std::size_t>(kTileValues / reader.columns(), 8, 256);
    const std::size_t tasks = divide_up(rows.size(), task_rows);
    ScratchForThreads scratch(reader, pool);
    tiles_.resize(std::max<std::size_t>(tiles_.size(), pool.threads()));
    pool.run(tasks, [&](std::size_t task, int thread) {
      const Share share(rows.size(), tasks, task);
      const std::span<const RowIndex> own = rows.subspan(share.first, share.count);
      float* const out = &scores[share.first * outputs_];
      if (reader.is_sparse()) {
        score_sparse(reader, own, scratch[thread], out);
      } else {
        Buffer<float>& tile = tiles_[thread];
        if (tile.size() < own.size() * reader.columns())
          tile = Buffer<float>(own.size() * reader.columns());
        score_dense(reader.read_dense(own, tile.data()), {own.size(), reader.columns()}, out);
      }
      if (head_ != nullptr) head_->predict({out, own.size() * width_}, examples, own);
      if (outputs_ > width_) add_first_class({out, own.size() * outputs_});
    });
  }

 private:
  static constexpr std::size_t kTileValues = 1 << 15;

  void score_sparse(const RowReader& reader, std::span<const RowIndex> rows,
                    RowReader::Scratch& scratch, float* out) const {
    if (const auto run = reader.stored_run(rows); run && width_ == 1) {
      return kernels::dot_sparse_rows(*run, weights_, *biases_, out);
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t k = 0; k < width_; ++k) out[i * width_ + k] = biases_[k];
    }
    const bool scattered = rows.back() - rows.front() >= 2 * rows.size();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (scattered) reader.prefetch(rows, i);
      kernels::add_scores(reader.read(rows[i], scratch), weights_, width_, {}, out + i * width_);
    }
  }

  void score_dense(const float* x, kernels::Extent extent, float* out) const {
    const auto [rows, columns] = extent;
    if (width_ == 1) return kernels::dot_rows(extent, x, weights_, *biases_, out);
    kernels::multiply(
        {rows, width_, columns, {x, columns}, {weights_, width_}, {out, width_}, false, biases_});
  }

  const float* weights_;
  const float* biases_;
  std::size_t width_;
  std::size_t outputs_;
  const RegressionHead* head_;
  std::vector<Buffer<float>> tiles_;  // For each thread.
};

// The biases start at the log-odds of the classes, which a rare one would take many epochs to
// reach.
void start_at_odds(const Loss& loss, const Examples& examples, std::span<const RowIndex> rows,
                   std::span<float> biases) {
  std::vector<double> totals = smoothed_class_counts(examples, rows, loss.classes);
  for (double& total : totals) total = std::log(total);
  const double origin = loss.is_softmax() ? std::reduce(totals.begin(), totals.end()) /
                                                static_cast<double>(totals.size())
                                          : totals[0];
  std::ranges::transform(std::span(totals).last(biases.size()), biases.begin(),
                         [=](double total) { return static_cast<float>(total - origin); });
}

}  // namespace

LinearModel::LinearModel(std::string spec, const Loss& loss, const Problem& problem,
                         const ModelOptions& options)
    : spec_(std::move(spec)),
      loss_(loss),
      targets_(problem.targets),
      start_at_mean_(options.start_at_mean && !options.no_bias) {
  layout_.add({"weight", {loss.width(), problem.input.size()}, Role::kWeight, true});
  layout_.add({"bias", {loss.width()}, options.no_bias ? Role::kStatistic : Role::kBias});
}

void LinearModel::initialize(std::span<float> weights, const Examples& examples,
                             std::span<const RowIndex> rows, std::uint64_t /*seed*/,
                             ThreadPool& /*pool*/) const {
  if (!start_at_mean_) return;
  const std::span<float> biases = weights.subspan(layout_.tensors()[1].offset, loss_.width());
  if (loss_.kind == LossKind::kLogistic) start_at_odds(loss_, examples, rows, biases);
  if (loss_.head) return loss_.head->guess(biases, examples, rows);
  if (loss_.classes > 0) return;
  const bool robust = !loss_.is_quadratic();
  biases[0] = static_cast<float>((robust ? robust_moments(examples, rows) : targets_).mean);
}

std::unique_ptr<Objective> LinearModel::objective(const Examples& examples,
                                                  ThreadPool& /*pool*/) const {
  return make_objective(layout_, loss_, examples);
}

// Only a quadratic or steeper loss feeds on its own errors. Those 10,000 times the targets' size
// are past what single precision can come back from.
double LinearModel::loss_ceiling(double first_loss, double heaviest_row) const {
  if (loss_.head) {
    double usual = first_loss;
    for (const TargetScale& scale : loss_.head->regression().scales) usual += scale.loss;
    return 1e8 * usual * heaviest_row;
  }
  if (!loss_.is_quadratic()) return Model::loss_ceiling(first_loss, heaviest_row);
  const double size = loss_.classes > 0 ? 1 : std::hypot(targets_.mean, targets_.deviation);
  return 1e8 * size * size * heaviest_row;
}

std::unique_ptr<Scorer> LinearModel::scorer(std::span<const float> weights) const {
  return std::make_unique<LinearScorer>(*this, weights);
}

double LinearModel::loss(std::span<const float> scores, const Examples& examples,
                         RowIndex row) const {
  if (loss_.head) return loss_.head->loss_of_predictions(scores, examples, row);
  double total = 0;
  if (loss_.is_softmax()) {
    const std::int32_t right = examples.classes[row];
    if (right == kUnknownClass) return std::numeric_limits<double>::infinity();
    const double largest = *std::max_element(scores.begin(), scores.end());
    for (const double score : scores) total += std::exp(score - largest);
    return largest + std::log(total) - scores[right];
  }
  const std::span<const float> own = scores.last(loss_.width());
  for (std::size_t k = 0; k < own.size(); ++k) {
    total += loss_.at(k, own[k], examples, row).value;
  }
  return total;
}

bool LinearModel::to_probabilities(std::span<float> scores) const {
  if (loss_.kind == LossKind::kModifiedHuber) {  // Its best score is 2p - 1.
    for (float& score : scores) score = (std::clamp(score, -1.0F, 1.0F) + 1) / 2;
    if (scores.size() == 2) scores[0] = 1 - scores[1];
    const float total = std::accumulate(scores.begin(), scores.end(), 0.0F);
    for (float& score : scores) score = total > 0 ? score / total : 1.0F / scores.size();
    return true;
  }
  if (loss_.kind != LossKind::kLogistic) return false;
  kernels::softmax(scores.data(), scores.size());
  return true;
}

Coefficients LinearModel::coefficients(std::span<const float> weights,
                                       const Scaling& scaling) const {
  const std::size_t width = loss_.width();
  const std::size_t features = layout_.tensors()[0].shape[1];
  const auto [centre, scale] = applied_scaling(scaling, features);
  const auto biases = weights.subspan(layout_.tensors()[1].offset, width);
  Coefficients result = {std::vector<double>(width * features), {biases.begin(), biases.end()}};
  for (std::size_t j = 0; j < features; ++j) {
    for (std::size_t k = 0; k < width; ++k) {
      const double weight = double{weights[j * width + k]} * scale[j];
      result.weights[k * features + j] = weight;
      result.intercepts[k] -= weight * centre[j];
    }
  }
  return result;
}

TargetMoments robust_moments(std::vector<double> values) {
  const double median = median_of(values);
  const double distance = median_distance(std::move(values), median);
  return {median, distance > 0 ? distance / kNormalMedianError : 1};
}

TargetMoments robust_moments(const Examples& examples, std::span<const RowIndex> rows) {
  constexpr std::size_t kSamples = 4096;
  std::vector<double> values(std::min(rows.size(), kSamples));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = examples.targets[rows[i * rows.size() / values.size()]];
  }
  return robust_moments(std::move(values));
}

}  // namespace schuss::linear
