// What one of scikit-learn's estimators does otherwise than `schuss train`: its schedules, its stop
// test, and its way of stating a loss. Each adjusts the options of the one pipeline.
#pragma once

#include <limits>
#include <memory>

#include "schuss/pipeline/train.h"
#include "schuss/sklearn/options.h"

namespace schuss::sklearn {

struct Epoch {
  std::uint64_t samples_seen = 0;
  std::uint64_t updates = 0;
  double seconds = 0;
  double loss = 0;  ///< The mean of those met in the epoch, with the penalty.
  /// Accuracy or R^2 on the held-out rows, if there are any.
  double validation_score = std::numeric_limits<double>::quiet_NaN();
};

double score_of(const Metrics& metrics);

/// One serves one fit, or one series of calls of partial_fit. This base class changes nothing.
class Conventions {
 public:
  virtual ~Conventions() = default;

  /// Both come before training. What they put into `options` may refer to this object.
  virtual void adapt_fit(PreparedData& /*data*/, TrainOptions& /*options*/) {}
  virtual void adapt_parts(const Preprocessor& /*preprocessor*/, const Examples& /*first*/,
                           std::uint64_t /*rows_before*/, TrainOptions& /*options*/) {}
  /// Comes before each call's steps. `last` has the counts so far.
  virtual void adapt_part(Examples& /*examples*/, std::span<const RowIndex> /*rows*/,
                          const Epoch& /*last*/) {}
  /// The model is made, and all choices too.
  virtual void on_start(const TrainedModel& /*trained*/, const TrainOptions& /*chosen*/) {}

  /// From the trainer's mean loss and penalty at `weights`.
  virtual double reported_loss(double loss, double penalty,
                               std::span<const float> /*weights*/) const {
    return loss + penalty;
  }
  /// The stop test. `epoch` counts from the start of this fit.
  virtual bool ends_fit(const Epoch& /*epoch*/, std::span<const float> /*weights*/) {
    return false;
  }

  /// Whether later calls go on with the optimizer's state from a fit.
  virtual bool keeps_optimizer() const { return false; }
  /// Whether each call of partial_fit is an entry of the history.
  virtual bool records_parts() const { return true; }
  /// The parameter to lower after divergence.
  virtual const char* rate_name() const { return "lr"; }
};

/// The options must outlive the result.
std::unique_ptr<Conventions> conventions_for(const Options& options);
std::unique_ptr<Conventions> linear_conventions(const Options& options);
std::unique_ptr<Conventions> mlp_conventions(const Options& options);
std::unique_ptr<Conventions> kmeans_conventions(const Options& options);

/// scikit-learn's stop test: so many epochs in a row that miss the best by a tolerance. Under the
/// schedule "adaptive", the learning rate then falls to a fifth, until it is 1e-6.
class Plateau {
 public:
  explicit Plateau(const Options& options) : options_(options) {}

  bool ends_fit(const Epoch& epoch);
  double rate_factor() const { return rate_factor_; }

 private:
  const Options& options_;
  double best_ = std::numeric_limits<double>::infinity();
  std::uint64_t stalls_ = 0;
  std::uint64_t last_updates_ = 0;
  double rate_factor_ = 1;
};

/// Multiplies each row's weight.
void scale_row_weights(Examples& examples, double factor);

}  // namespace schuss::sklearn
