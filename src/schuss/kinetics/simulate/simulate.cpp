#include "schuss/kinetics/simulate/simulate.h"

#include <atomic>

#include "schuss/base/stopwatch.h"
#include "schuss/base/text.h"
#include "schuss/kinetics/simulate/simulators.h"

namespace schuss::kinetics {

Option leap_option(std::optional<double>& tolerance) {
  return {"leap", tolerance, syntax::fraction(),
          "Leap over the firings of large counts, changing them by this share at a time; 0 keeps "
          "paths exact. By default it leaps where exact paths would be slow"};
}

OptionGroup describe(SimulateOptions& options) {
  using namespace syntax;
  return {"Simulation",
          {{"until", options.until, positive(), "The time at which runs end"},
           {"steps", options.steps, integer(1, limits::kRunValues),
            "Record the counts at time 0 and after each of N equal steps"},
           {"runs", options.runs, integer(1), "How many independent runs to make"},
           {"seed", options.seed, integer(0), "The seed of every random choice"},
           {"max-firings", options.max_firings, integer(1, 100'000'000'000),
            "Stop with an error if reactions fire more than N times in one run"},
           leap_option(options.leap)}};
}

std::vector<double> recording_times(const Network& network, const SimulateOptions& options) {
  if (!options.until) throw UsageError("--until is required: the time at which runs end");
  if ((options.steps + 1) * network.columns().size() > limits::kRunValues) {
    throw Error(
        "{} steps of {} species are past the limit of {} values in a run; use fewer --steps",
        with_commas(options.steps), with_commas(network.columns().size()),
        with_commas(limits::kRunValues));
  }
  std::vector<double> times(options.steps + 1, *options.until);
  for (std::size_t i = 0; i < options.steps; ++i) {
    times[i] = *options.until * static_cast<double>(i) / static_cast<double>(options.steps);
  }
  return times;
}

void simulate(const Network& network, const SimulateOptions& options, ThreadPool& pool,
              const RunSink& sink) {
  constexpr std::size_t kValuesPerThread = 1 << 17;
  constexpr double kWaveSeconds = 0.05;
  if (network.outputs.empty()) throw Error("{} has no species", network.source);
  const Experiment experiment(network, options);
  const std::size_t run_values = experiment.times.size() * network.columns().size();
  const std::size_t threads = pool.threads();
  std::vector<std::unique_ptr<Simulator>> simulators(threads);
  simulators[0] = make_simulator(experiment);
  const std::size_t abreast = simulators[0]->runs_abreast();

  // Runs go in waves, which grow while they are quick and small. That bounds the memory, and lets
  // the sink print or interrupt as the work goes.
  std::vector<double> values;
  std::size_t tasks_per_thread = 1;
  for (std::uint64_t first = 0; first < options.runs;) {
    const std::size_t runs = std::min(tasks_per_thread * threads * abreast, options.runs - first);
    const std::size_t tasks = divide_up(runs, abreast);
    values.resize(tasks * abreast * run_values);
    const Stopwatch clock;
    std::atomic<std::size_t> failed = tasks;
    pool.run(tasks, [&](std::size_t task, int thread) {
      if (task > failed) return;  // The earlier failure is the one that is reported.
      if (!simulators[thread]) simulators[thread] = make_simulator(experiment);
      try {
        simulators[thread]->run(first + task * abreast, &values[task * abreast * run_values]);
      } catch (const Error&) {
        failed = task;
        throw;
      }
    });
    if (clock.seconds() < kWaveSeconds && values.size() < threads * kValuesPerThread) {
      tasks_per_thread *= 2;
    }
    sink(std::span(values).first(runs * run_values));
    first += runs;
  }
}

void Moments::add(std::span<const double> runs) {
  const std::size_t size = sums_.size();
  if (origin_.empty()) origin_.assign(runs.begin(), runs.begin() + size);
  for (; !runs.empty(); runs = runs.subspan(size), ++runs_) {
    for (std::size_t i = 0; i < size; ++i) {
      const double offset = runs[i] - origin_[i];
      sums_[i] += offset;
      squares_[i] += offset * offset;
    }
  }
}

double Moments::deviation(std::size_t i) const {
  const double spread = squares_[i] - sums_[i] * sums_[i] / runs_;
  return std::sqrt(std::max(spread, 0.0) / std::max(runs_ - 1, 1.0));
}

}  // namespace schuss::kinetics
