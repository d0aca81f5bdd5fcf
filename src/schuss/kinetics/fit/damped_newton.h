// The update rule of a fit: a step between EM's and Newton's.
//
// A step by the Fisher information of whole paths is EM, which is safe but crawls when the paths
// know far more than the data do. Newton's step, by the observed information, is quick. But it
// needs a precise information, and chains that have caught up with the weights. So each direction
// goes as far towards Newton's step as the scatter between the chains allows.
#pragma once

#include "schuss/kinetics/fit/objective.h"
#include "schuss/optim/update_rule.h"

namespace schuss::kinetics {

class DampedNewton final : public UpdateRule {
 public:
  /// The curvature comes from the objective's latest sample.
  explicit DampedNewton(PathObjective& objective);

  void apply(const Update& update) override;
  void list_state(State& state) override;

 private:
  VectorXd step_for(const VectorXd& score, bool first);

  PathObjective& objective_;
  /// Moving averages, in units in which the Fisher information is the identity.
  MatrixXd observed_;
  MatrixXd scatter_;
};

}  // namespace schuss::kinetics
