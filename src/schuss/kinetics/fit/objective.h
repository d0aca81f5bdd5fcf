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

namespace schuss::kinetics {

/// When a search has gone far enough. Errors are those that sampling leaves in the log-rates.
struct Goal {
  /// The error to aim for where the standard error is up to 0.3. Beyond that it grows with the
  /// square of the standard error, as the bias of a maximum-likelihood estimate does.
  double precision;
  double share;              ///< The largest error, as a share of the standard error.
  double information_error;  ///< The largest relative error of the information.
  double flat_slope;         ///< The steepest slope to leave where the likelihood is flat.
  double flat_noise;         ///< The largest error of such a slope, which could hide a long climb.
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

  /// Starts a new average and a new trace. `context` is the caller's own state, to list as well.
  void pursue(const Goal& goal, State::Encoded context);

  const Layout& layout() const override { return layout_; }
  double add_gradient(std::span<const float> weights, const Batch& batch, float scale,
                      std::span<float> target) override;
  /// Also true once the work allowed is spent; `reached_goal` tells the two apart.
  bool converged(std::span<const float> weights) override;
  void list_state(State& state) override;
  /// All but the chains.
  void transfer(Archive& archive);

  Index size() const { return size_; }
  const Chains& chains() const { return chains_; }
  /// The one behind the latest gradient.
  const Sample& sample() const { return sample_; }
  std::size_t sweeps_per_update() const { return static_cast<std::size_t>(sweeps_); }
  /// The update rule says whether noise shortened its step. If so, the next sample is larger.
  void set_noise_limited(bool limited) { noise_limited_ = limited; }

  bool reached_goal() const { return reached_goal_; }
  const Estimate& estimate() const { return estimate_; }
  /// The weights at each update.
  const std::vector<VectorXd>& trace() const { return trace_; }

 private:
  Chains& chains_;
  Index size_;
  Layout layout_;
  Goal goal_{};
  State::Encoded context_;
  Sample sample_;
  bool noise_limited_ = false;
  Estimate estimate_;

  double work_before_ = 0;
  double sweeps_ = 2;
  bool reached_goal_ = false;
  Evidence evidence_{0};
  std::vector<VectorXd> trace_;
};

}  // namespace schuss::kinetics
