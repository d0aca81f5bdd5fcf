// The rough search of a fit to noisy data: iterated filtering (IF2; Ionides et al. 2015).
//
// Each particle has its own weights, which take a random walk and are resampled with its counts. A
// pass through the data moves their mean by their variance times the score, so this is a
// preconditioned ascent. Unlike one on the score at a point, it works where no single set of
// weights can yet follow the data.
#pragma once

#include <vector>

#include "schuss/kinetics/filter/likelihood.h"
#include "schuss/kinetics/fit/ascent.h"

namespace schuss::kinetics {

/// The network's own weights, and then the likeliest of many that lie at random around them.
std::vector<VectorXd> promising_starts(Likelihood& likelihood, std::size_t count);

/// One swarm for each start. The trainer's weights are their means, one after another.
class Swarms final : public Ascent {
 public:
  Swarms(Likelihood& likelihood, const std::vector<VectorXd>& starts, double effort);

  VectorXd score_at(const VectorXd& weights) override;
  VectorXd step_for(const VectorXd& score) override { return score; }
  bool is_done() override;
  std::string progress() const override;
  void transfer(Archive& archive) override;

  /// For each start: itself, and its swarm's mean after each pass.
  const std::vector<std::vector<VectorXd>>& traces() const { return traces_; }
  VectorXd means() const;
  /// The swarm that did best in the last pass.
  std::size_t best() const { return best_; }
  /// Of a weight's walk through the next pass.
  double deviation() const;

 private:
  std::size_t passes() const { return traces_[0].size() - 1; }

  Likelihood& likelihood_;
  std::size_t planned_passes_;
  std::size_t best_ = 0;
  std::size_t coolings_ = 0;
  std::vector<double> levels_;  ///< The best log-likelihood in each pass.
  bool has_misses_ = false;     ///< Whether the last of those had any.
  std::vector<Particles> swarms_;
  std::vector<std::vector<VectorXd>> traces_;
};

}  // namespace schuss::kinetics
