// The precise search of a fit to noisy data: Newton steps on the score, within a trust region.
//
// Each update runs scored filters at points around the weights, about a standard error away, and
// takes the score and the information from a surface through the recent ones.
#pragma once

#include <optional>
#include <vector>

#include "schuss/kinetics/filter/likelihood.h"
#include "schuss/kinetics/fit/ascent.h"
#include "schuss/kinetics/fit/estimate.h"
#include "schuss/kinetics/fit/surface.h"

namespace schuss::kinetics {

class Refinement final : public Ascent {
 public:
  struct Aim {
    std::optional<double> precision;  ///< The largest Monte Carlo error of a weight.
    double cheap_work;                ///< These three are in Likelihood::work.
    /// After this much, a rough information will do.
    double patience;
    double most_work;
  };

  Refinement(Likelihood& likelihood, const Aim& aim);

  /// The first points lie about `reach` from the weights.
  void start_at(const VectorXd& weights, double reach);

  VectorXd score_at(const VectorXd& weights) override;
  VectorXd step_for(const VectorXd& score) override;
  bool is_done() override;
  std::string progress() const override;
  void transfer(Archive& archive) override;

  /// After the search, moves on along a direction, and returns the best weights across it there.
  VectorXd stride_along(const VectorXd& direction);

  const Estimate& estimate() const { return estimate_; }
  const MatrixXd& intervals() const { return intervals_; }
  bool reached_goal() const { return reached_goal_; }
  std::size_t particles() const { return static_cast<std::size_t>(particles_); }
  const std::vector<VectorXd>& trace() const { return trace_; }

 private:
  Survey take_survey();
  VectorXd climb(VectorXd slope) const;
  void judge(const VectorXd& peak);
  void reshape(const VectorXd& peak);
  double work() const { return likelihood_.work() - work_before_; }

  Likelihood& likelihood_;
  Aim aim_;
  Index size_;
  std::vector<Index> scored_;

  double work_before_ = 0;
  double particles_ = 0;
  std::uint64_t surveys_with_these_ = 0;
  Frame frame_;  ///< In it, the points have a standard normal distribution.
  std::vector<Survey> surveys_;
  std::vector<VectorXd> trace_;
  Estimate estimate_;
  MatrixXd intervals_;
  bool reached_goal_ = false;
  /// The last weights that were no worse than those before them, and the usual value there.
  VectorXd accepted_;
  double accepted_value_ = -HUGE_VAL;
  VectorXd held_;                   ///< A direction in which steps may not go, or empty.
  std::optional<Surface> surface_;  ///< For the update in hand, unless it is to be taken back.
};

}  // namespace schuss::kinetics
