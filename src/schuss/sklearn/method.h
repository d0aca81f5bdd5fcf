// How an estimator descends, and the objective that it gives the trainer.
#pragma once

#include <memory>

#include "schuss/sklearn/uneven_penalty.h"
#include "schuss/train/options.h"

namespace schuss::estimator {

struct Method {
  TrainerOptions trainer;
  /// On top of the trainer's own. Null if there is none.
  std::shared_ptr<const UnevenPenalty> uneven;
  /// What the objective's loss is multiplied by for users.
  double loss_unit = 1;
  /// If there is one, it stands for the model's objective, and applies the trainer's L2 itself.
  std::shared_ptr<Objective> dual;
};

/// Stands for a model's objective, which may be exchanged for one on other rows between steps, and
/// adds an uneven penalty to it. The penalty is in `loss`, and left out of the loss that
/// `add_gradient` returns, where it would cost another pass.
class Relay {
 public:
  Relay(std::unique_ptr<Objective> inner, std::shared_ptr<const UnevenPenalty> uneven);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  /// It is a SparseObjective if the inner one is, and there is no penalty to add.
  Objective& objective() { return *outer_; }

  void exchange(std::unique_ptr<Objective> inner, double penalty_factor);

 private:
  template <class Base>
  class Outer;
  class SparseOuter;

  std::unique_ptr<Objective> inner_;
  std::shared_ptr<const UnevenPenalty> uneven_;
  double penalty_factor_ = 1;
  std::unique_ptr<Objective> outer_;
};

}  // namespace schuss::estimator
