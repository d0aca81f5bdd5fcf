// Simulation: exact, by Gillespie's direct method (1977), or by leaps where that would take too
// long.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "schuss/base/option.h"
#include "schuss/base/thread_pool.h"
#include "schuss/kinetics/network/network.h"

namespace schuss::kinetics {

/// simulate.cpp says what each field means.
struct SimulateOptions {
  std::optional<double> until;
  std::uint64_t steps = 100;
  std::uint64_t runs = 1;
  std::uint64_t seed = 1;
  std::uint64_t max_firings = 200'000'000;
  std::optional<double> leap;
};

OptionGroup describe(SimulateOptions& options);
Option leap_option(std::optional<double>& tolerance);

/// The `steps + 1` times at which runs are recorded. Throws UsageError if `until` is unset, and
/// Error if a run would be too large.
std::vector<double> recording_times(const Network& network, const SimulateOptions& options);

/// The tolerance of leaps, or 0 for exact runs. Unless the options give it, a short trial run
/// decides.
double leap_tolerance(const Network& network, const SimulateOptions& options);

/// Takes some whole runs, as [run][time][column].
using RunSink = std::function<void(std::span<const double>)>;

/// Gives `sink` all the runs, in order, on the caller's thread. Throws Error if a run explodes or
/// meets a negative rate.
void simulate(const Network& network, const SimulateOptions& options, ThreadPool& pool,
              const RunSink& sink);

/// The mean and the sample standard deviation over runs, as [time][column].
class Moments {
 public:
  explicit Moments(std::size_t values_per_run) : sums_(values_per_run), squares_(values_per_run) {}

  void add(std::span<const double> runs);
  double mean(std::size_t i) const { return origin_[i] + sums_[i] / runs_; }
  /// It is 0 for a single run.
  double deviation(std::size_t i) const;

 private:
  std::vector<double> origin_;  ///< The first run. Sums start from it, so that they do not cancel.
  std::vector<double> sums_;
  std::vector<double> squares_;
  double runs_ = 0;
};

}  // namespace schuss::kinetics
