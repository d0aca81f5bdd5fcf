#include "schuss/sklearn/uneven_penalty.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "schuss/kernels/arrays.h"

namespace schuss::estimator {
namespace {

// Calls `use(at, products, count)` on runs of l2 * w, where `at` counts in the whole layout.
template <class Use>
void for_each_slope(const UnevenPenalty::Part& part, std::span<const float> weights,
                    const Use& use) {
  std::array<float, 1024> products;
  for (std::size_t first = 0; first < part.l2.size(); first += products.size()) {
    const std::size_t count = std::min(products.size(), part.l2.size() - first);
    kernels::multiply_each(&part.l2[first], &weights[part.offset + first], products.data(), count);
    use(part.offset + first, products.data(), count);
  }
}

class CumulativeL1 final : public UpdateRule {
 public:
  explicit CumulativeL1(const UnevenPenalty::Part& part) : part_(part), taken_(part.l1.size()) {}

  void apply(const Update& update) override {
    kernels::drain(static_cast<float>(-update.gain), update.gradient.data(), update.weights.data(),
                   update.weights.size());
    const double gains = gains_ += update.gain;
    float* weights = &update.weights[part_.offset];
    for (std::size_t i = 0; i < taken_.size(); ++i) {
      const double due = gains * part_.l1[i];
      const double unpulled = weights[i] + taken_[i];
      taken_[i] = std::min(std::max(unpulled, -due), due);
      weights[i] = static_cast<float>(unpulled - taken_[i]);
    }
  }

  void list_state(State& state) override {
    state.add("taken", taken_);
    state.add_number("gains", gains_);
  }

 private:
  const UnevenPenalty::Part& part_;
  std::vector<double> taken_;
  double gains_ = 0;
};

}  // namespace

double UnevenPenalty::value(std::span<const float> weights) const {
  double total = 0;
  for (const Part& part : parts) {
    for_each_slope(part, weights, [&](std::size_t at, const float* slopes, std::size_t count) {
      total += kernels::dot(slopes, &weights[at], count) / 2;
    });
    for (std::size_t i = 0; i < part.l1.size(); ++i) {
      total += part.l1[i] * std::abs(weights[part.offset + i]);
    }
  }
  return total;
}

void UnevenPenalty::add_gradient(std::span<const float> weights, float scale,
                                 std::span<float> target) const {
  for (const Part& part : parts) {
    for_each_slope(part, weights, [&](std::size_t at, const float* slopes, std::size_t count) {
      kernels::add_scaled(scale, slopes, &target[at], count);
    });
  }
  for (const std::size_t i : pinned) target[i] = 0;
}

std::unique_ptr<UpdateRule> UnevenPenalty::l1_rule() const {
  return std::make_unique<CumulativeL1>(parts.front());
}

}  // namespace schuss::estimator
