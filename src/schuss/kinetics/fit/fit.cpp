#include "schuss/kinetics/fit/fit.h"

#include "schuss/base/stopwatch.h"
#include "schuss/base/text.h"
#include "schuss/kinetics/fit/multi_start.h"
#include "schuss/kinetics/fit/resume.h"
#include "schuss/kinetics/fit/starts.h"
#include "schuss/kinetics/paths/first_path.h"
#include "schuss/train/checkpoint.h"

namespace schuss::kinetics {
namespace {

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
  const Problem problem(network, data, parameters_to_fit(network, options),
                        slots_named(network, std::span(network.names).first(network.species),
                                    options.uncertain_start, "uncertain-start"));
  const std::vector<Path> paths = first_paths(problem);
  const StartingPoints points = starting_points(problem, paths, options.starts, options.seed);
  if (points.first_was_moved && observers.on_notice) {
    observers.on_notice(
        "the starting rates are far from what the counts need, so they were rescaled");
  }

  const Checkpoints checkpoints = {.path = files.save.empty() ? files.resume : files.save,
                                   .path_if_interrupted = files.save_if_interrupted,
                                   .identity = [&] { return fit_identity(network, data, options); },
                                   .resume_from = resumed ? &*resumed : nullptr};
  std::optional<Fit> result =
      MultiStart(problem, paths, points.weights, options, pool).run(observers, checkpoints);
  if (result) result->seconds = clock.seconds();
  return result;
}

}  // namespace schuss::kinetics
