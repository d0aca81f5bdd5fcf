// Runs a stochastic ascent of the log-likelihood on the trainer.
#pragma once

#include <functional>

#include "schuss/kinetics/network/parameters.h"
#include "schuss/kinetics/paths/archive.h"
#include "schuss/train/trainer.h"

namespace schuss::kinetics {

/// Runs the trainer on `objective` from `weights`, and leaves the result there. Returns false if an
/// observer interrupted it.
bool descend(Objective& objective, const TrainerOptions& options, VectorXd& weights,
             ThreadPool& pool, const Observers& observers, const Checkpoints& checkpoints);

/// An objective with its own preconditioner, in double precision.
class Ascent {
 public:
  virtual ~Ascent() = default;

  /// Samples at `weights`, and returns an estimate of the score there.
  virtual VectorXd score_at(const VectorXd& weights) = 0;
  virtual VectorXd step_for(const VectorXd& score) = 0;
  virtual bool is_done() = 0;
  /// Words for where it is.
  virtual std::string progress() const = 0;
  virtual void transfer(Archive& archive) = 0;

  /// As `descend`. Checkpoints hold `context` too.
  bool run(VectorXd& weights, ThreadPool& pool,
           const std::function<bool(const std::string&)>& on_progress,
           const Checkpoints& checkpoints, State::Encoded context);
};

}  // namespace schuss::kinetics
