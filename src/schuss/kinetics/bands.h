// What a fitted network says of the counts over time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schuss/kinetics/fit/fit.h"

namespace schuss::kinetics {

struct Bands {
  /// The median, and the ends of the central 95%. All are NaN where there is no value.
  struct Quantiles {
    double low;
    double median;
    double high;
  };
  struct Column {
    std::string name;
    std::vector<Quantiles> rows;
  };

  std::vector<double> times;
  std::vector<Column> columns;  ///< Those of a simulation, but for constants.
};

Option forecast_option(std::optional<double>& forecast);

/// Given all the trajectory's data, and allowing for the uncertainty of the parameters. They go on
/// for `forecast` after the data end, by default a quarter of their span.
Bands smoothed_bands(const Fit& fit, const Trajectory& trajectory, std::optional<double> forecast,
                     ThreadPool& pool);

/// Of runs at the fitted values, which know only where the trajectory starts.
Bands simulated_bands(const Fit& fit, const Trajectory& trajectory, ThreadPool& pool);

}  // namespace schuss::kinetics
