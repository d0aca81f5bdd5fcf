// The errors of a regression on one target, as sums over weighted rows.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/data/examples.h"

namespace schuss {

struct Metrics;
struct Regression;

struct TargetErrors {
  struct Quantile {
    double level = 0;
    double pinball = 0;
    double below = 0;  ///< The weight of the rows whose target is not above the quantile.
  };

  std::string name;
  double weight = 0;
  double mean = 0;    ///< Of the targets. It alone is no sum.
  double spread = 0;  ///< Their squared distances from it.
  double squared = 0;
  double absolute = 0;
  double deviance = 0;  ///< Under a log link.
  double covered = 0;   ///< The weight of the rows from the first quantile to the last.

  /// These are of the base prediction b, whose score is the TargetScale's centre plus the row's
  /// offset. The errors of the best constant score follow from them. Under an offset, with r the
  /// target less b, and s the slope of b in its score:
  double base_squared = 0;  ///< r^2
  double base_cross = 0;    ///< r s
  double base_slopes = 0;   ///< s^2
  /// Under a log link of power p:
  double base_deviance = 0;
  double base_observed = 0;  ///< y b^(1-p)
  double base_expected = 0;  ///< b^(2-p)

  std::vector<Quantile> quantiles;

  /// Takes in other rows of the same target.
  void merge(const TargetErrors& other);
};

/// For a process that is to merge them.
void to_json(Json& json, const TargetErrors& errors);
void from_json(const Json& json, TargetErrors& errors);

/// For each target, with no rows yet.
std::vector<TargetErrors> no_errors(const Regression& regression, const std::string& first_name);

void add_errors(const Regression& regression, std::span<const float> predictions,
                const Examples& examples, RowIndex row, std::span<TargetErrors> errors);

/// Sets the figures that follow from `metrics.targets`. Each is a mean over the targets.
void set_regression_figures(const Regression& regression, Metrics& metrics);

}  // namespace schuss
