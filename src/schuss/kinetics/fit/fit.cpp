#include "schuss/kinetics/fit/fit.h"

#include <limits>
#include <memory>

#include "schuss/base/stopwatch.h"
#include "schuss/base/text.h"
#include "schuss/kinetics/fit/algebra.h"
#include "schuss/kinetics/fit/findings.h"
#include "schuss/kinetics/fit/objective.h"
#include "schuss/kinetics/fit/starts.h"
#include "schuss/kinetics/paths/first_path.h"
#include "schuss/train/trainer.h"

namespace schuss::kinetics {
namespace {

// In Chains::work, of which a core does some tens of millions a second.
constexpr double kUsualWork = 2e8;

void refuse_unfittable(const Network& network) {
  if (!network.events.empty()) {
    throw Error("{}: fitting a network with events, such as {}, is not supported", network.source,
                quote(network.events[0].name));
  }
  if (network.reactions.size() > limits::kFittedReactions ||
      network.species > limits::kFittedSpecies) {
    throw Error("{} is past the limit of {} reactions and {} species for a fit", network.source,
                limits::kFittedReactions, limits::kFittedSpecies);
  }
}

// The slots of the `names` that an option gives, all of which must be among `allowed`.
std::vector<std::size_t> slots_named(const Network& network, std::span<const std::string> allowed,
                                     const std::optional<std::vector<std::string>>& names,
                                     std::string_view option) {
  std::vector<std::size_t> slots;
  for (const std::string& name : names.value_or(std::vector<std::string>())) {
    const auto found = std::ranges::find(allowed, name);
    if (found == allowed.end()) {
      throw Error("{} has no {} for --{}; it has {}", network.source, quote(name), option,
                  printable(join(allowed, ", ")));
    }
    slots.push_back(&*found - network.names.data());
  }
  return slots;
}

std::vector<std::size_t> parameters_to_fit(const Network& network, const FitOptions& options) {
  const auto names = std::span(network.names).first(network.time_slot()).subspan(network.species);
  const std::vector<std::size_t> fixed = slots_named(network, names, options.fix, "fix");
  std::vector<std::size_t> fitted;
  for (const std::size_t slot : network.rate_parameters) {
    if (std::ranges::count(fixed, slot) > 0) continue;
    if (const double value = network.values[slot]; !(value > 0 && std::isfinite(value))) {
      throw Error(
          "{}: {} starts at {}, but rates are fitted in logarithms; start it above 0, or --fix it",
          network.source, quote(network.names[slot]), value);
    }
    fitted.push_back(slot);
  }
  if (fitted.empty()) throw Error("{} has no parameter in its rates left to fit", network.source);
  if (fitted.size() > limits::kFittedParameters) {
    throw Error("{} is past the limit of {} parameters to fit; --fix some", network.source,
                limits::kFittedParameters);
  }
  return fitted;
}

std::vector<double> exponentials(std::vector<double> logs) {
  for (double& x : logs) x = std::exp(x);
  return logs;
}

// One start's chains, and where they have got to.
class Descent {
 public:
  Descent(const Problem& problem, const std::vector<Path>& paths, std::vector<double> start,
          std::uint64_t seed, std::uint32_t number, ThreadPool& pool)
      : chains(problem, paths, seed, number, pool),
        objective(problem, chains),
        weights(chains.within_reach(std::move(start))),
        pool_(pool) {}

  // The first path is far from typical, and the rates would follow it before it had followed them.
  void warm_up(const Problem& problem, double most_work) {
    const auto longest = std::ranges::max(
        problem.stretches, {}, [](const Stretch& stretch) { return stretch.intervals.size(); });
    const int rounds = longest.intervals.size() > 1 ? 100 : 5;
    for (int i = 0; i < rounds && chains.work() < most_work; ++i) chains.run(weights, 2);
  }

  void descend(const Goal& goal, const std::string& stage, const FitObservers& observers) {
    const TrainerOptions options = objective.pursue(goal);
    Buffer<float> log_rates(objective.layout().size());
    std::ranges::copy(chains.within_reach(weights), log_rates.begin());
    const Observers watching = {.on_progress = [&](const Progress& progress) {
      if (observers.on_progress) {
        observers.on_progress(fmt::format(
            "{}: update {}, with {} sweeps of {} firings", stage, progress.updates + 1,
            with_commas(kChains * objective.sweeps_per_update()), with_commas(chains.firings())));
      }
      return true;
    }};
    const TrainerSummary summary =
        minimize(objective, log_rates, all_rows(kChains), options, pool_, watching);
    if (summary.stop_reason == StopReason::kDiverged) {
      throw Error("the fit diverged, since a rate became infinite; check the rates' formulas");
    }
    std::copy_n(log_rates.begin(), weights.size(), weights.begin());
  }

  // How much more likely `other` is, and whether it lies within two standard errors. There the
  // information tells the gap without more sampling.
  std::pair<Gap, bool> compare(const std::vector<double>& other, double most_work) {
    std::vector<double> step = other;
    add_scaled(step, -1, weights);
    const double drop = form(step, objective.estimate().information, step) / 2;
    const bool close = std::ranges::all_of(step, [](double x) { return std::abs(x) < 1; });
    if (close && drop < 2) return {{-std::max(drop, 0.0)}, true};
    const double sweeps = std::clamp(most_work / 52 / chains.work_per_sweep(), 1.0,
                                     20.0 + static_cast<double>(objective.sweeps_per_update()));
    return {likelihood_gap(chains, weights, other, static_cast<std::size_t>(sweeps)), false};
  }

  Chains chains;
  PathObjective objective;
  std::vector<double> weights;

 private:
  ThreadPool& pool_;
};

void take_estimate(const Problem& problem, const Descent& descent, Fit& result) {
  const Estimate& estimate = descent.objective.estimate();
  result.converged = descent.objective.reached_goal();
  result.firings = descent.chains.firings();
  for (std::size_t i = 0; i < problem.parameters.size(); ++i) {
    const std::size_t slot = problem.parameters[i];
    const double rate = result.network.values[slot] = std::exp(descent.weights[i]);
    result.rates.push_back({problem.network.names[slot], rate, rate * estimate.standard_errors[i],
                            rate * estimate.monte_carlo_errors[i]});
  }
}

}  // namespace

OptionGroup describe(FitOptions& options) {
  using namespace syntax;
  return {
      "Fit",
      {{"fix", options.fix, list("NAMES"), "Parameters to keep at the network's values"},
       {"uncertain-start", options.uncertain_start, list("NAMES"),
        "Hidden species whose starting counts in the network are only guesses"},
       {"starts", options.starts, integer(1, 100),
        "Descend from the network's values and N-1 other points, and refine the best"},
       {"precision", options.precision, positive(),
        "The Monte Carlo error to aim for, relative to each rate"},
       {"effort", options.effort, positive(), "Multiply the sampling that a hard fit may use by X"},
       {"seed", options.seed, integer(0), "The seed of every random choice"}}};
}

Fit fit(const Network& network, const Observations& data, const FitOptions& options,
        ThreadPool& pool, const FitObservers& observers) {
  const Stopwatch clock;
  refuse_unfittable(network);
  const Problem problem(network, data, parameters_to_fit(network, options),
                        slots_named(network, std::span(network.names).first(network.species),
                                    options.uncertain_start, "uncertain-start"));
  const std::vector<Path> paths = first_paths(problem);
  const StartingPoints points = starting_points(problem, paths, options.starts, options.seed);
  if (points.first_was_moved && observers.on_notice) {
    observers.on_notice(
        "the starting rates are far from what the counts need, so they were rescaled");
  }

  constexpr double kAny = std::numeric_limits<double>::infinity();
  const double work = kUsualWork * options.effort;
  const Goal rough = {kAny, 1.0 / 3, 1.0 / 3, 0.6, 0, work / 8, work / 8};
  const Goal fine = {options.precision, 0.1, 0.15, 0.8, work / 100, work, 3 * work};
  Fit result = {.network = network};
  std::vector<std::vector<double>> ends;
  std::unique_ptr<Descent> best;
  const auto trace_of = [](const Descent& descent) {
    std::vector<std::vector<double>> trace = descent.objective.trace();
    std::ranges::transform(trace, trace.begin(), exponentials);
    return trace;
  };
  for (std::uint32_t i = 0; i < options.starts; ++i) {
    auto next = std::make_unique<Descent>(problem, paths, points.weights[i], options.seed, i, pool);
    next->warm_up(problem, work / 32);
    next->descend(rough, fmt::format("start {}/{}", i + 1, options.starts), observers);
    result.starts.push_back({trace_of(*next), exponentials(ends.emplace_back(next->weights))});
    if (best) {
      const Gap gain = best->compare(next->weights, work / 16).first;
      // Where they are level, a start that settled is worth more than one that did not.
      const bool surer = next->objective.reached_goal() && !best->objective.reached_goal();
      if (gain.value <= (surer ? -2 : 2) * (gain.error + 0.1)) continue;
    }
    best = std::move(next);
    result.best_start = i;
  }

  best->descend(fine, "refining", observers);
  result.starts[result.best_start].trace = trace_of(*best);
  take_estimate(problem, *best, result);
  for (int i = 0; i < 8; ++i) {
    best->chains.refuse_negative_rates(best->weights);
    best->chains.run(best->chains.within_reach(best->weights), 1);
  }
  for (std::size_t i = 0; i < ends.size(); ++i) {
    using enum Start::Verdict;
    const auto [gap, close] = best->compare(ends[i], work / 16);
    Start& start = result.starts[i];
    start.shortfall = -gap.value;
    start.shortfall_error = gap.error;
    if (close) continue;
    const bool level = std::abs(gap.value) < 0.5 + 2 * gap.error;
    start.verdict = level ? kAsLikely : gap.value < 0 ? kLessLikely : kMoreLikely;
  }
  state_findings(best->objective.estimate(), result);
  result.seconds = clock.seconds();
  return result;
}

}  // namespace schuss::kinetics
