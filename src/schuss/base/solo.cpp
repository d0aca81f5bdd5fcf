#include "schuss/base/solo.h"

#include <algorithm>

namespace schuss {

void SoloChoice::record(std::size_t steps, double seconds) {
  constexpr double kSpellSeconds = 0.002;
  // In a longer step, synchronising the threads costs too little to matter.
  constexpr double kLongStepSeconds = 200e-6;
  steps_ += static_cast<double>(steps);
  if ((seconds_ += seconds) < kSpellSeconds) return;
  const double spent = std::exchange(seconds_, 0);
  const double each = spent / std::exchange(steps_, 0);
  if (!std::exchange(trying_, false)) {
    // The estimate rises slowly, as one slow measurement may only mean that we were descheduled.
    step_seconds_ = step_seconds_ > 0 ? std::min(each, 1.1 * step_seconds_) : each;
    trying_ = (until_trial_ -= spent) <= 0 && (solo_ || each < kLongStepSeconds);
    return;
  }
  // One thread must win clearly, since it leaves the others' caches cold.
  const bool better = each < (solo_ ? 1 : 0.9) * step_seconds_;
  until_trial_ = std::max(0.02, better ? 0 : 100 * spent * (1 - step_seconds_ / each));
  if (!better) return;
  solo_ = !solo_;
  step_seconds_ = each;
}

}  // namespace schuss
