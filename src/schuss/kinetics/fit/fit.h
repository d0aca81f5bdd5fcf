// Maximum-likelihood rates from counts seen at discrete times (Wang et al. 2010).
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schuss/base/option.h"
#include "schuss/base/thread_pool.h"
#include "schuss/kinetics/network/observations.h"

namespace schuss::kinetics {

/// fit.cpp says what each field means.
struct FitOptions {
  std::optional<std::vector<std::string>> fix;
  std::optional<std::vector<std::string>> uncertain_start;
  std::uint64_t starts = 4;
  double precision = 0.0035;
  double effort = 1;
  std::uint64_t seed = 1;
};

OptionGroup describe(FitOptions& options);

struct FitObservers {
  std::function<void(const std::string&)> on_notice;
  /// Called between updates, with words for where the fit is. It may throw to end the fit.
  std::function<void(const std::string&)> on_progress;
};

/// Errors are on the natural scale.
struct FittedRate {
  std::string name;
  double value;
  double standard_error;  ///< Infinite if the data do not determine it.
  double monte_carlo_error;
};

struct Start {
  std::vector<std::vector<double>> trace;  ///< The rates at each update.
  std::vector<double> rates;               ///< Where its first, rough descent ended.
  /// How far its log-likelihood there is below that of the result, and the error of that.
  double shortfall = 0;
  double shortfall_error = 0;
  enum class Verdict { kAgrees, kAsLikely, kLessLikely, kMoreLikely } verdict = Verdict::kAgrees;
};

struct Fit {
  std::vector<FittedRate> rates;
  /// Groups of parameters that the data cannot tell apart, or single ones that they leave open.
  std::vector<std::vector<std::string>> undetermined;
  std::vector<double> correlations;  ///< A square, of the log-rates. NaN for undetermined ones.
  /// Sentences on what the data cannot tell, and on whether the starts agree.
  std::vector<std::string> findings;
  std::vector<Start> starts;
  std::size_t best_start = 0;  ///< The one that was carried on to full precision.
  bool converged = false;      ///< If not, the effort allowed ran out.
  std::size_t firings = 0;     ///< In a typical path.
  double seconds = 0;
  Network network;  ///< With the fitted values.
};

/// Throws Error if no path can give the counts, or the network cannot be fitted.
Fit fit(const Network& network, const Observations& data, const FitOptions& options,
        ThreadPool& pool, const FitObservers& observers = {});

}  // namespace schuss::kinetics
