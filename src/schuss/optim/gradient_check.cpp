#include "schuss/optim/gradient_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schuss/base/buffer.h"
#include "schuss/base/random.h"

namespace schuss {

GradientCheck check_gradient(Objective& objective, std::span<const float> weights,
                             const Batch& batch, std::size_t samples) {
  Buffer<float> moved(weights);
  Buffer<float> gradient(weights.size());
  Buffer<float> unused(weights.size());
  objective.add_gradient(moved, batch, 1, gradient);

  const auto slope = [&](std::size_t i, float step) {
    const float high = weights[i] + step;
    const float low = weights[i] - step;
    moved[i] = high;
    double rise = objective.add_gradient(moved, batch, 1, unused);
    moved[i] = low;
    rise -= objective.add_gradient(moved, batch, 1, unused);
    moved[i] = weights[i];
    return rise / (high - low);
  };

  GradientCheck check;
  double largest = 0;
  for (const double entry : gradient) largest = std::max(largest, std::abs(entry));
  Random random(batch.seed, Purpose::kGradientCheck);
  for (const Tensor& tensor : objective.layout().tensors()) {
    if (tensor.role == Role::kStatistic) continue;
    for (std::size_t sample = 0; sample < std::min(samples, tensor.size()); ++sample) {
      const std::size_t entry = tensor.size() <= samples ? sample : random.below(tensor.size());
      const std::size_t i = tensor.offset + entry;
      double numeric = std::numeric_limits<double>::infinity();
      for (const float step : {1e-2F, 3e-3F, 1e-3F, 3e-4F, 1e-4F}) {
        const double estimate = slope(i, step * std::max(1.0F, std::abs(weights[i])));
        if (std::abs(estimate - gradient[i]) < std::abs(numeric - gradient[i])) numeric = estimate;
      }
      std::string place = fmt::format("{}[{}]: the gradient is {:.6g}, but differences give {:.6g}",
                                      tensor.name, entry, gradient[i], numeric);
      if (!std::isfinite(numeric)) return {std::numeric_limits<double>::infinity(), place};
      largest = std::max(largest, std::abs(numeric));
      const double gap = std::abs(numeric - gradient[i]);
      if (gap >= check.error) check = {gap, std::move(place)};
    }
  }
  if (largest > 0) check.error /= largest;
  return check;
}

}  // namespace schuss
