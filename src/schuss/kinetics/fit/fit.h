// Maximum-likelihood rates from counts seen at discrete times.
//
// The score is averaged over hidden paths. Markov chains draw those for exact counts (Wang et al.
// 2010), and particle filters for noisy or very large ones, and for rates that depend on time.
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
  std::optional<double> precision;
  double effort = 1;
  std::uint64_t seed = 1;
  std::optional<double> leap;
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
  double low;  ///< These are the ends of a 95% interval.
  double high;
  bool is_at_one = false;  ///< Whether it is a probability that the data push against that limit.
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
  std::vector<FittedRate> derived;  ///< Formulas of those. They have no Monte Carlo errors.
  double log_likelihood = 0;        ///< With all its constants. NaN if it could not be estimated.
  double log_likelihood_error = 0;
  /// Groups of parameters that the data cannot tell apart, or single ones that they leave open.
  std::vector<std::vector<std::string>> undetermined;
  std::vector<double> correlations;  ///< A square, of the log-rates. NaN for undetermined ones.
  /// Sentences on what the data cannot tell, and on whether the starts agree.
  std::vector<std::string> findings;
  std::vector<Start> starts;
  std::size_t best_start = 0;  ///< The one that was carried on to full precision.
  bool converged = false;      ///< If not, it had not settled, or it found more likely rates.
  std::size_t particles = 0;   ///< Of its last filters, or 0 if Markov chains made the fit.
  double leaped = 0;           ///< The share of the firings, in the estimate of the log-likelihood.
  double seconds = 0;
  Network network;  ///< With the fitted values.

  /// What it takes to draw more paths.
  struct Sampling {
    std::vector<std::size_t> slots;  ///< Of the fitted parameters.
    std::vector<double> weights;
    std::vector<double> covariance;  ///< Of the weights.
    double tolerance;                ///< Of leaps.
  } sampling;

  double aic() const { return 2 * (static_cast<double>(rates.size()) - log_likelihood); }
};

/// Returns nothing if it was interrupted. Throws Error if no path can give the counts, or the
/// network cannot be fitted.
std::optional<Fit> fit(const Network& network, const Observations& data, FitOptions options,
                       ThreadPool& pool, const FitObservers& observers = {},
                       const FitCheckpoints& files = {});

}  // namespace schuss::kinetics
