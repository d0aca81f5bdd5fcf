// The trainer's stepper, kept from one call of partial_fit to the next with all its state: Adam's
// moments, a running mean, the lazy scalars that spare a sparse row a pass over all the weights.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "schuss/sklearn/job.h"
#include "schuss/train/stepper.h"

namespace schuss::estimator {

class EndlessRun {
 public:
  using Saved = std::map<std::string, std::string>;

  /// Starts from the job's weights, or else from what an earlier run of the same shape saved.
  EndlessRun(Method method, Job& job, const Saved& saved);

  /// Makes one pass over the job's rows, and returns their mean loss. Throws Error on divergence,
  /// after which the run is of no use.
  double pass(Job& job, double penalty_factor);

  std::span<const float> weights() { return stepper_->result(); }
  /// The loss that `pass` gave, with the penalty, in the user's units.
  double objective(double loss, double penalty_factor);
  Saved save();

 private:
  State list_state();

  Method method_;
  Relay relay_;
  // A pool that the caller lends lasts for one call. The model's work goes there; a step's does
  // not.
  ThreadPool own_pool_{1};
  std::size_t batch_size_;
  std::unique_ptr<Stepper> stepper_;
  std::uint64_t updates_ = 0;
};

}  // namespace schuss::estimator
