// The distributions of noisy observations and of uncertain starting counts.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "schuss/base/random.h"
#include "schuss/kinetics/network/expression.h"

namespace schuss::kinetics {

struct Distribution {
  enum class Family {
    kNormal,            ///< Of a mean and a standard deviation.
    kPoisson,           ///< Of a mean.
    kBinomial,          ///< Of a number of trials and a probability.
    kNegativeBinomial,  ///< Of a mean m and a size k, with the variance m + m^2 / k.
    kLogNormal,         ///< Of a median, and the standard deviation of the logarithm.
  };

  /// By its name in a network's text. Throws Error if there is none with that many arguments.
  static Distribution named(std::string_view name, std::vector<Expression> arguments);

  std::string_view name() const;
  bool is_discrete() const { return family != Family::kNormal && family != Family::kLogNormal; }

  bool uses(std::size_t slot) const {
    return std::ranges::any_of(arguments, [&](const Expression& x) { return x.uses(slot); });
  }

  /// The mean, or for the log-normal the median.
  Expression centre() const;
  /// With all its constants. It is minus infinity, or no number, if the arguments are invalid.
  /// Without any spread, the one possible value has the density 1.
  Expression log_density(const Expression& value) const;
  /// `values` has one for each slot. Returns NaN if the arguments are invalid.
  double draw(const double* values, Random& random) const;

  Family family;
  std::vector<Expression> arguments;
};

}  // namespace schuss::kinetics
