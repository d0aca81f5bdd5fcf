// The likelihood of the observations, as something for the trainer to descend.
//
// The weights are the logarithms of the fitted parameters, and a row is a Markov chain. Its loss is
// minus the log-density of the paths that it draws, whose mean gradient is that of minus the
// log-likelihood. A batch is all the chains, which carry over from step to step.
#pragma once

#include <vector>

#include "schuss/kinetics/fit/estimate.h"
#include "schuss/kinetics/paths/chains.h"
#include "schuss/optim/objective.h"
#include "schuss/train/options.h"

namespace schuss::kinetics {

/// When a descent has gone far enough. Errors are those that sampling leaves in the log-rates.
struct Goal {
  /// The error to aim for where the standard error is up to 0.3. Beyond that it grows with the
  /// square of the standard error, as the bias of a maximum-likelihood estimate does.
  double precision;
  double share;              ///< The largest error, as a share of the standard error.
  double information_error;  ///< The largest relative error of the information.
  double decay;              ///< Of the moving average of the weights.
  /// Until this much of Chains::work is done, it aims at a quarter of those errors.
  double cheap_work;
  /// After this much, `precision` is given up unless `most_work` could come near it. So is
  /// `information_error`, so long as no direction that seems flat could be well determined.
  double patience;
  double most_work;
};

class PathObjective final : public Objective {
 public:
  PathObjective(const Problem& problem, Chains& chains);

  /// Starts a new average, and returns the options under which the trainer must run.
  TrainerOptions pursue(const Goal& goal);

  const Layout& layout() const override { return layout_; }
  double add_gradient(std::span<const float> weights, const Batch& batch, float scale,
                      std::span<float> target) override;
  Curvature curvature() const override { return Curvature::kFull; }
  void add_curvature(std::span<const float> weights, const Batch& batch,
                     std::span<double> target) override;
  void finish_step(std::span<float> weights) override;
  /// Also true once the work allowed is spent; `reached_goal` tells the two apart.
  bool converged(std::span<const float> weights) override;

  bool reached_goal() const { return reached_goal_; }
  const Estimate& estimate() const { return estimate_; }
  std::size_t sweeps_per_update() const { return static_cast<std::size_t>(sweeps_); }
  /// The weights at each update.
  const std::vector<std::vector<double>>& trace() const { return trace_; }

 private:
  Chains& chains_;
  std::size_t size_;
  Layout layout_;
  Goal goal_{};
  double work_before_ = 0;
  double sweeps_ = 2;
  Sample sample_;
  /// Moving averages, in units in which the Fisher information is the identity.
  std::vector<double> observed_;
  std::vector<double> scatter_;
  bool held_back_ = false;  ///< Whether noise, or the chains' lag, shortened the last step.

  Evidence evidence_{0};
  Estimate estimate_;
  bool reached_goal_ = false;
  std::vector<std::vector<double>> trace_;
};

}  // namespace schuss::kinetics
