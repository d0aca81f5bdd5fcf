// The last step of a training pass, which turns scores into the loss and its gradient.
//
// Classes have the negative log-likelihood of the softmax. Numbers have the loss of a
// RegressionHead.
#pragma once

#include <optional>

#include "schuss/models/net/program.h"
#include "schuss/models/regression_head.h"

namespace schuss::net {

struct LossSettings {
  std::optional<RegressionHead> head;  ///< None for classes.
  double label_smoothing = 0;
};

/// The sum of a pass's losses, kept apart for each task so that their order is fixed.
class LossSums {
 public:
  void add(std::size_t task, double loss) { sums_[task].value += loss; }
  /// Returns the total, and starts again from zero.
  double take();

 private:
  struct alignas(kAlignment) Sum {
    double value = 0;
  };
  Sum sums_[Program::kMostTasks];
};

/// Returns the gradient of the scores, which has the pass's scale and the batch's 1/size in it.
/// The settings and the sums must outlive the program.
Value emit_loss(Program& program, const Value& scores, const LossSettings& settings,
                LossSums& sums);

}  // namespace schuss::net
