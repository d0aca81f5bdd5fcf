#include "schuss/kinetics/fit/fit.h"

#include "schuss/base/stopwatch.h"
#include "schuss/base/text.h"
#include "schuss/kinetics/fit/filter_search.h"
#include "schuss/kinetics/fit/multi_start.h"
#include "schuss/kinetics/fit/resume.h"
#include "schuss/kinetics/fit/starts.h"
#include "schuss/kinetics/fit/uncertain_starts.h"
#include "schuss/kinetics/paths/first_path.h"
#include "schuss/kinetics/simulate/simulate.h"
#include "schuss/train/checkpoint.h"

namespace schuss::kinetics {
namespace {

void refuse_unfittable(const Network& network) {
  if (!network.events.empty()) {
    throw Error(
        "{}: fitting a network with events, such as {}, is not supported, unless all of them only "
        "set parameters at known times",
        network.source, quote(network.events[0].name));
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

// Markov chains need exact counts, steady rates, and paths that are not too long.
bool needs_filter(const Network& network, const Observations& data, const FitOptions& options) {
  constexpr double kLongPath = 200'000;
  double firings = 0;  // About as many as the counts need at least.
  for (const Trajectory& trajectory : data.trajectories) {
    std::vector<double> last = trajectory.start;
    for (const Observation& seen : trajectory.observations) {
      double most = 0;
      for (std::size_t s = 0; s < last.size(); ++s) {
        if (!is_seen(seen.counts[s])) continue;
        most = std::max(most, std::abs(seen.counts[s] - std::exchange(last[s], seen.counts[s])));
      }
      firings += most;
    }
  }
  return network.is_noisy() || network.depends_on_time() ||
         (options.leap ? *options.leap > 0 : firings > kLongPath && !options.uncertain_start);
}

// Such as N in beta*S*I/N, which nobody means to fit.
bool is_population_size(const Network& network, std::size_t slot) {
  double total = 0;
  for (std::size_t s = 0; s < network.species; ++s) total += network.values[s];
  const auto divides = [&](const Reaction& reaction) {
    std::vector<double> values = network.values;
    std::fill_n(values.begin(), network.species, 7);
    return reaction.rate.log_derivative(slot)(values.data()) < 0;
  };
  return total >= 10 && std::abs(network.values[slot] / total - 1) < 0.02 &&
         std::ranges::any_of(network.reactions, divides);
}

// One that belongs to a view does not, if the data lack that.
bool bears_on(const Observations& data, const Network& network, std::size_t slot) {
  for (std::size_t v = 0; v < network.views.size(); ++v) {
    if (network.views[v].distribution.uses(slot) && data.has_view(v)) return true;
  }
  return network.affects_rates(slot) || network.affects_start(slot);
}

std::vector<std::size_t> parameters_to_fit(const Network& network, const Observations& data,
                                           const FitOptions& options, bool is_filtered,
                                           const auto& notify) {
  const auto names = std::span(network.names).first(network.time_slot()).subspan(network.species);
  const std::vector<std::size_t> fixed = slots_named(network, names, options.fix, "fix");
  std::vector<std::size_t> fitted;
  for (const std::size_t slot : network.rate_parameters) {
    if (std::ranges::count(fixed, slot) > 0 || !bears_on(data, network, slot)) continue;
    if (is_filtered && is_population_size(network, slot)) {
      notify(printable(network.names[slot]) +
             " is the size of the population, so it is not fitted");
    } else {
      fitted.push_back(slot);
    }
  }
  const std::size_t most = is_filtered ? limits::kFilteredParameters : limits::kFittedParameters;
  if (fitted.size() > most) {
    throw Error("{} is past the limit of {} parameters to fit; --fix some", network.source, most);
  }
  return fitted;
}

std::optional<Fit> fit_by_chains(Likelihood& likelihood, const FitOptions& options,
                                 ThreadPool& pool, const FitObservers& observers,
                                 const Checkpoints& checkpoints) {
  constexpr double kTolerance = 0.04;
  const Network& network = likelihood.parameters().network();
  const Problem problem(likelihood.parameters(), likelihood.data(),
                        slots_named(network, std::span(network.names).first(network.species),
                                    options.uncertain_start, "uncertain-start"));
  const std::vector<Path> paths = first_paths(problem);
  likelihood.tolerance = options.leap.value_or(kTolerance);
  likelihood.starts = draw_uncertain_starts(problem, likelihood.new_random());
  if (problem.size() == 0) {
    Answer answer = {{}, Estimate(0), true, likelihood.measure({}, 0.05, 3e9 * options.effort)};
    return fit_of(likelihood, answer, {}, 0);
  }
  const StartingPoints points = starting_points(problem, paths, options.starts, options.seed);
  if (points.first_was_moved && observers.on_notice) {
    observers.on_notice(
        "the starting rates are far from what the counts need, so they were rescaled");
  }
  return MultiStart(problem, paths, points.weights, likelihood, options, pool)
      .run(observers, checkpoints);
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
        "The Monte Carlo error to aim for, relative to each rate; by default 0.0035 for exact "
        "counts, and a tenth of the standard error for noisy ones"},
       {"effort", options.effort, positive(), "Multiply the sampling that a hard fit may use by X"},
       {"seed", options.seed, integer(0), "The seed of every random choice"},
       leap_option(options.leap)}};
}

std::optional<Fit> fit(const Network& network, const Observations& data, FitOptions options,
                       ThreadPool& pool, const FitObservers& observers,
                       const FitCheckpoints& files) {
  const Stopwatch clock;
  refuse_unfittable(network);
  std::optional<Safetensors> resumed;
  if (!files.resume.empty()) {
    resumed = open_checkpoint(files.resume);
    options = resumed_options(*resumed, network, data, options, files.named_options);
  }
  const bool is_filtered = needs_filter(network, data, options);
  if (is_filtered && options.uncertain_start) {
    throw UsageError(
        "--uncertain-start is for exact counts and steady rates; give the starting count a "
        "distribution in the network, such as I ~ poisson(5)");
  }
  const auto notify = [&](const std::string& text) {
    if (observers.on_notice) observers.on_notice(text);
  };
  const Parameters parameters(network,
                              parameters_to_fit(network, data, options, is_filtered, notify));
  Likelihood likelihood(parameters, data, options.seed, pool);
  const Checkpoints checkpoints = {.path = files.save.empty() ? files.resume : files.save,
                                   .path_if_interrupted = files.save_if_interrupted,
                                   .identity = [&] { return fit_identity(network, data, options); },
                                   .resume_from = resumed ? &*resumed : nullptr};
  std::optional<Fit> result =
      is_filtered ? FilterSearch(likelihood, options, pool).run(observers, checkpoints)
                  : fit_by_chains(likelihood, options, pool, observers, checkpoints);
  if (result) result->seconds = clock.seconds();
  return result;
}

}  // namespace schuss::kinetics
