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
  /// Called between updates, with words for where the fit is. Returning false interrupts it.
  std::function<bool(const std::string&)> on_progress;
};

/// Paths of checkpoints. Any may be empty.
struct FitCheckpoints {
  std::string save;  ///< About once a second, and when a search ends or is interrupted.
  std::string save_if_interrupted;  ///< Used if there is no `save`.
  std::string resume;               ///< Without `save`, the fit goes on saving here.
  /// The options that the user named. A resumed fit has those of its checkpoint, and refuses other
  /// values for these.
  std::vector<std::string> named_options;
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
  std::vector<double> rates;               ///< Where its first, rough search ended.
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
  bool converged = false;      ///< If not, it had not settled, or it found more likely rates.
  std::size_t firings = 0;     ///< In a typical path.
  double seconds = 0;
  Network network;  ///< With the fitted values.
};

/// Returns nothing if it was interrupted. Throws Error if no path can give the counts, or the
/// network cannot be fitted.
std::optional<Fit> fit(const Network& network, const Observations& data, FitOptions options,
                       ThreadPool& pool, const FitObservers& observers = {},
                       const FitCheckpoints& files = {});

}  // namespace schuss::kinetics
