#pragma once

#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "schuss/base/random.h"
#include "schuss/kinetics/paths/problem.h"

namespace schuss::kinetics {

/// The logarithm of a probability of 0.
inline constexpr double kImpossible = -std::numeric_limits<double>::infinity();

/// Uniform between 0 and 1, and never either.
inline double open_uniform(Random& random) { return (random.bits() + 0.5) * 0x1p-32; }

/// The logarithm of a product of many factors, without a logarithm for each.
class LogProduct {
 public:
  void multiply(double factor) {
    product_ *= factor;
    if (!(product_ > 1e-30 && product_ < 1e30)) log_ += std::log(std::exchange(product_, 1));
  }
  double value() const { return log_ + std::log(product_); }

 private:
  double product_ = 1;
  double log_ = 0;
};

/// Follows a path, and keeps the hazards up to date. A rate below 0 counts as 0, so that a
/// search may pass through such parameters. Chains::refuse_negative_rates checks where it ends.
class Walker {
 public:
  explicit Walker(const Problem& problem)
      : hazards(problem.hazards), h(hazards.size()), effects_(problem.effects) {}

  double hazard(std::size_t reaction, const double* state) {
    return std::max(0.0, hazards(reaction, state));
  }

  void start(std::span<const double> state) {
    x.assign(state.begin(), state.end());
    total = 0;
    for (std::size_t r = 0; r < h.size(); ++r) total += h[r] = hazard(r, x.data());
  }

  void fire(std::size_t reaction) {
    const Effect& effect = effects_[reaction];
    effect.apply(x.data());
    double sum = 0;
    for (const std::uint32_t r : effect.affected) h[r] = hazard(r, x.data());
    for (const double each : h) sum += each;
    total = sum;
  }

  /// Walks from the time `from` to `to`. Returns the log of the density of the firings, with each
  /// one's hazard divided by `reference(firing)`.
  template <class Reference>
  double log_density(std::span<const Firing> firings, double from, double to,
                     const Reference& reference) {
    LogProduct product;
    double exposure = 0;
    for (const Firing& firing : firings) {
      if (h[firing.reaction] == 0) return kImpossible;
      exposure += total * (firing.time - std::exchange(from, firing.time));
      product.multiply(h[firing.reaction] / reference(firing));
      fire(firing.reaction);
    }
    return product.value() - exposure - total * (to - from);
  }

  Hazards hazards;
  std::vector<double> x;
  std::vector<double> h;
  double total = 0;

 private:
  std::span<const Effect> effects_;
};

}  // namespace schuss::kinetics
