// A recipe is all that differs between kinds of estimator.
#pragma once

#include "schuss/sklearn/job.h"

namespace schuss::estimator {

class Recipe {
 public:
  virtual ~Recipe() = default;

  /// The options that the model is made with.
  virtual ModelOptions model_options(const Job& job) const { return job.options.model; }

  /// Comes before the first weights are drawn or converted.
  virtual void condition(Job& /*job*/) const {}
  /// Draws the first weights, which come zeroed.
  virtual void initialize(Job& job) const {
    job.model().initialize(job.weights(), job.examples, job.rows, job.options.trainer.seed,
                           job.pool);
  }
  virtual void fit(Job& job) const = 0;

  /// For partial_fit, whose runs have no known end. Its rate is set. Updates count from 0, and
  /// `job.learnt` tells what came before. It may keep a reference to that.
  virtual Method endless_method(const Job& job) const = 0;
  /// Prepares the rows of one call of partial_fit, and returns the factor of the uneven penalty.
  virtual double weigh_part(Job& /*job*/) const { return 1; }
  /// Whether each call of partial_fit is an entry of the history.
  virtual bool records_parts() const { return true; }
};

/// schuss's own choices, as `train` makes them.
const Recipe& native_recipe();
/// Those of SGDClassifier and SGDRegressor, of the two MLPs, and of MiniBatchKMeans.
const Recipe& linear_recipe();
const Recipe& perceptron_recipe();
const Recipe& cluster_recipe();

/// The options with the family's choices filled in.
struct Recommended {
  ModelOptions model;
  TrainerOptions trainer;
};
Recommended recommend(const Job& job, TrainerOptions trainer);

/// Multiplies each row's weight.
void scale_row_weights(Examples& examples, double factor);

}  // namespace schuss::estimator
