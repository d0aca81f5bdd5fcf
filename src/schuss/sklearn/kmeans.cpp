// MiniBatchKMeans. A fit reads no more rows than its centres need. In partial_fit, each call is one
// update, and each centre is the mean of the rows that it has been given.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "schuss/models/feature_moments.h"
#include "schuss/models/row_reader.h"
#include "schuss/optim/sample.h"
#include "schuss/sklearn/conventions.h"

namespace schuss::sklearn {
namespace {

double mean_variance(const Examples& examples, std::span<const RowIndex> rows) {
  FeatureMoments moments;
  moments.add(examples, rows, {});
  double sum = 0;
  for (std::size_t j = 0; j < moments.squares.size(); ++j) {
    sum += moments.squares[j] / moments.totals.weight - moments.mean(j) * moments.mean(j);
  }
  return sum / static_cast<double>(moments.squares.size());
}

class KMeansConventions final : public Conventions {
 public:
  explicit KMeansConventions(const Options& options)
      : options_(options), clusters_(*options.train.model.clusters) {}

  void adapt_fit(PreparedData& data, TrainOptions& options) override {
    constexpr std::size_t kRowsForCentre = 1500;
    constexpr std::size_t kLeastUpdates = 40;
    std::vector<RowIndex>& rows = data.rows;
    check_rows(rows.size(), options);
    TrainerOptions& trainer = options.trainer;
    // Rows of uneven weight tell less, so it takes more of them.
    const auto effect = static_cast<std::size_t>(std::round(design_effect(data.examples, rows)));
    *trainer.batch_size *= effect;
    const std::size_t wanted =
        std::max(effect * kRowsForCentre * clusters_, kLeastUpdates * *trainer.batch_size);
    if (const std::size_t size = std::clamp(rows.size() / 4, wanted, 8 * wanted);
        size < rows.size()) {
      Random random(trainer.seed, Purpose::kSubset);
      rows = sample_of(rows, size, random);
      std::ranges::sort(rows);
    }
    if (rows.size() <= *trainer.batch_size) {
      trainer.batch_size = kFullBatch;
      trainer.weight_tolerance = 1e-30;  // Lloyd's method ends where no row changes its centre.
    } else {
      trainer.epochs =
          std::min<std::uint64_t>({*trainer.epochs, divide_up(wanted, rows.size()), 20});
    }
    if (options_.tol) least_change_ = *options_.tol * mean_variance(data.examples, rows);
  }

  // With rows weighed so that a batch's mean is its sum, the curvature counts each centre's rows.
  // The rate is one over the count that a centre starts with.
  void adapt_parts(const Preprocessor& /*preprocessor*/, const Examples& first,
                   std::uint64_t rows_before, TrainOptions& options) override {
    check_rows(first.rows(), options);
    const double count = static_cast<double>(rows_before) / static_cast<double>(clusters_);
    options.trainer = {.optimizer = "second-order",
                       .lr = 1 / std::max(count, 1e-6),
                       .batch_size = std::uint64_t{1} << 31,
                       .seed = options.trainer.seed};
  }

  void adapt_part(Examples& examples, std::span<const RowIndex> rows,
                  const Epoch& /*last*/) override {
    scale_row_weights(examples, static_cast<double>(rows.size()));
  }

  void on_start(const TrainedModel& trained, const TrainOptions& /*chosen*/) override {
    if (options_.tol) centres_.assign(trained.weights.begin(), trained.weights.end());
  }

  double reported_loss(double loss, double /*penalty*/,
                       std::span<const float> /*weights*/) const override {
    return 2 * loss;
  }

  bool ends_fit(const Epoch& /*epoch*/, std::span<const float> centres) override {
    double change = 0;
    for (std::size_t i = 0; i < centres_.size(); ++i) {
      change += std::pow(centres[i] - std::exchange(centres_[i], centres[i]), 2);
    }
    return options_.tol && change <= least_change_;
  }

  bool records_parts() const override { return false; }

 private:
  void check_rows(std::size_t rows, const TrainOptions& options) const {
    if (options.start.fill || rows >= clusters_) return;
    throw Error("n_samples={} should be >= n_clusters={}.", rows, clusters_);
  }

  const Options& options_;
  std::size_t clusters_;
  double least_change_ = 0;
  std::vector<float> centres_;  // At the end of the last epoch.
};

}  // namespace

std::unique_ptr<Conventions> kmeans_conventions(const Options& options) {
  return std::make_unique<KMeansConventions>(options);
}

}  // namespace schuss::sklearn
