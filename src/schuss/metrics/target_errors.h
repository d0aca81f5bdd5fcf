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
  double deviance = 0;            ///< Under a log link, as is the next.
  double deviance_of_centre = 0;  ///< Were each score the TargetScale's centre.
  double covered = 0;             ///< The weight of the rows from the first quantile to the last.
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
