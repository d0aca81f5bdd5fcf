// Why a run ends, and the tests made after each epoch.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "schuss/base/buffer.h"
#include "schuss/train/stepper.h"

namespace schuss {

enum class StopReason {
  kEpochs,
  kGradientNorm,
  kWeightChange,
  kTimeLimit,
  kPatience,
  kConverged,  ///< By --tolerance, or by the objective's or the caller's own test.
  kDiverged,
  kInterrupted,
};

/// As JSON has it, such as "gradient_norm".
std::string_view name_of(StopReason reason);

/// Whether the run used up its epochs, its patience or its tolerance.
inline bool ran_its_course(StopReason reason) {
  return reason == StopReason::kEpochs || reason == StopReason::kConverged ||
         reason == StopReason::kPatience;
}

/// The mean loss on `rows`, with the penalty. It leaves the objective's own state as it was.
double objective_value(Objective& objective, std::span<const float> weights, const Batch& rows,
                       const Penalty& penalty);

/// The Euclidean norm of the whole objective's gradient, over all `rows` and with the penalty.
/// Where L1 has a kink, it takes the shortest subgradient, so it is zero at the optimum.
double gradient_norm(Objective& objective, std::span<const float> weights, const Batch& rows,
                     const Plan& plan);

/// The largest change of any weight.
double weight_change(std::span<const float> before, std::span<const float> after);

/// Remembers the weights with the lowest validation loss.
class BestWeights {
 public:
  explicit BestWeights(std::size_t size) : weights_(size) {}

  void offer(std::span<const float> weights, double loss, std::uint64_t epoch);
  /// Counted from 1. It is 0 until something finite is offered.
  std::uint64_t epoch() const { return epoch_; }
  std::span<const float> weights() const { return weights_; }
  void list_state(State& state);

 private:
  Buffer<float> weights_;
  double loss_ = std::numeric_limits<double>::infinity();
  std::uint64_t epoch_ = 0;
};

}  // namespace schuss
