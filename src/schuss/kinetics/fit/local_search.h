// The search for a maximum from one starting point: its chains, and the rates it has got to.
#pragma once

#include <cstdint>
#include <vector>

#include "schuss/kinetics/fit/answer.h"
#include "schuss/kinetics/fit/objective.h"
#include "schuss/train/trainer.h"

namespace schuss::kinetics {

/// Of Likelihood::work, in one unit of Chains::work.
inline constexpr double kFilterWorkInUnit = 20;

class LocalSearch {
 public:
  /// `stream` keeps apart the searches of one seed.
  LocalSearch(const Problem& problem, const std::vector<Path>& paths, std::uint64_t seed,
              std::uint32_t stream, ThreadPool& pool);

  /// Sets the weights, and burns the chains in there. The first path is far from typical, and the
  /// rates would otherwise follow it before it had followed them.
  void start_at(const VectorXd& weights, double most_work);

  /// Runs the trainer until the goal is met or its work is spent. Checkpoints hold `context` too.
  /// Returns false if an observer interrupted it.
  bool minimize(const Goal& goal, const Observers& observers, const Checkpoints& checkpoints,
                State::Encoded context);

  Comparison compare(const VectorXd& other, Likelihood& likelihood, double most_work);

  /// Throws Error if paths at the present weights meet a negative rate.
  void refuse_negative_rates();

  const VectorXd& weights() const { return weights_; }
  const PathObjective& objective() const { return objective_; }
  std::size_t firings() const { return chains_.firings(); }

  /// For a search at rest. While one runs, the trainer saves it.
  void transfer(Archive& archive);

 private:
  std::size_t sweeps_at_each_point(double most_work) const;
  Measured integrated_gain(const VectorXd& other, std::size_t sweeps);

  const Problem& problem_;
  ThreadPool& pool_;
  Chains chains_;
  PathObjective objective_;
  VectorXd weights_;
};

}  // namespace schuss::kinetics
