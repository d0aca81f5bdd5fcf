#include "schuss/kinetics/simulate/particle_runs.h"

#include "schuss/base/text.h"
#include "schuss/kinetics/filter/particle_model.h"

namespace schuss::kinetics {
namespace {

// A block with its own model, in which no parameter is fitted.
struct Lanes {
  Lanes(const Network& network, double until)
      : parameters(network, {}),
        model(parameters, false),
        block(model),
        forcing(network, network.values, {0, until}) {}

  void put(std::size_t lane, std::span<const double> values) {
    for (std::size_t s = 0; s < parameters.network().species; ++s) block.row(s)[lane] = values[s];
  }

  void get(std::size_t lane, std::span<double> values) {
    for (std::size_t s = 0; s < parameters.network().species; ++s) values[s] = block.row(s)[lane];
  }

  Parameters parameters;
  ParticleModel model;
  ParticleBlock block;
  Forcing forcing;
};

class ParticleRuns final : public Simulator {
 public:
  explicit ParticleRuns(const Experiment& experiment)
      : experiment_(experiment),
        network_(experiment.network),
        lanes_(network_, experiment.times.back()),
        values_(network_.values),
        columns_(network_.columns().size()) {}

  std::size_t runs_abreast() const override {
    const std::size_t fitting = limits::kRunValues / (experiment_.times.size() * columns_);
    return std::min({kBlockParticles, fitting, experiment_.options.runs});
  }

  void run(std::uint64_t first, double* out) override {
    const std::size_t count = std::min(runs_abreast(), experiment_.options.runs - first);
    Random random(experiment_.options.seed, Purpose::kSampling, first);
    lanes_.block.seed(random);
    std::vector<Recorder> recorders;
    for (std::size_t lane = 0; lane < kBlockParticles; ++lane) {
      if (lane < count) recorders.emplace_back(experiment_, first + lane).start(values_);
      lanes_.put(lane, values_);
      lanes_.block.alive()[lane] = lane < count ? 1 : 0;
    }
    kernels::Advanced tally;
    double reached = 0;
    for (const double time : experiment_.times) {
      advance({std::exchange(reached, time), time}, count, tally);
      values_.back() = time;
      for (std::size_t lane = 0; lane < count; ++lane) {
        lanes_.get(lane, values_);
        recorders[lane].record(values_, out + lane * experiment_.times.size() * columns_);
        lanes_.put(lane, values_);
      }
      out += columns_;
    }
  }

 private:
  void advance(Window interval, std::size_t count, kernels::Advanced& tally) {
    const std::uint64_t most = experiment_.options.max_firings;
    for (const Window window : lanes_.forcing.windows(network_.values, interval)) {
      const std::uint64_t used = std::min(most, static_cast<std::uint64_t>(tally.steps));
      lanes_.block.advance(window, experiment_.tolerance, most - used, tally);
      if (tally.invalid) {
        throw Error(
            "{}: the rate of {} is negative or no number near time {:.4g}; a rate must be "
            "finite and 0 or more",
            network_.source, quote(network_.reactions[*tally.invalid].name), window.to);
      }
      const double* alive = lanes_.block.alive();
      if (const double* lost = std::find(alive, alive + count, 0); lost < alive + count) {
        lanes_.get(lost - alive, values_);
        values_.back() = window.to;
        report_explosion(experiment_, values_);
      }
    }
  }

  const Experiment& experiment_;
  const Network& network_;
  Lanes lanes_;
  std::vector<double> values_;
  std::size_t columns_;
};

}  // namespace

std::unique_ptr<Simulator> make_particle_runs(const Experiment& experiment) {
  return std::make_unique<ParticleRuns>(experiment);
}

double leap_tolerance(const Network& network, const SimulateOptions& options) {
  constexpr double kTolerance = 0.03;
  constexpr double kSlowFirings = 1e9;  // In all runs. They take some seconds.
  constexpr double kTrialWork = 1e5;    // Steps times reactions.
  constexpr int kSlices = 16;
  if (options.leap > 0.0 && !network.events.empty()) {
    throw Error("{}: a network with events such as {} cannot leap", network.source,
                quote(network.events[0].name));
  }
  if (options.leap) return *options.leap;
  const std::uint64_t most_firings = SimulateOptions().max_firings;
  if (!options.until || !network.events.empty() || options.max_firings != most_firings ||
      network.reactions.size() > limits::kFittedReactions) {
    return 0;
  }
  const double budget = kTrialWork / static_cast<double>(network.reactions.size() + 8);
  Lanes trial(network, *options.until);
  Random random(0, Purpose::kSampling);
  trial.block.seed(random);
  for (std::size_t lane = 0; lane < kBlockParticles; ++lane) trial.put(lane, network.values);
  double* alive = trial.block.alive();
  std::fill_n(alive, kBlockParticles, 1);
  kernels::Advanced tally;
  double reached = 0;
  while (reached < *options.until && tally.steps <= budget) {
    const double slice = std::min(reached + *options.until / kSlices, *options.until);
    const Window window = trial.forcing.first_window(network.values, {reached, slice});
    trial.block.advance(window, kTolerance, static_cast<std::uint64_t>(budget - tally.steps),
                        tally);
    // Exact runs tell best of an explosion, or of a negative rate.
    const bool exploded =
        tally.steps <= budget && std::count(alive, alive + kBlockParticles, 0) > 0;
    if (exploded || tally.invalid) return 0;
    reached = window.to;
  }
  const double firings = (tally.exact + tally.leaped) / kBlockParticles * *options.until / reached;
  const bool is_slow = firings > static_cast<double>(most_firings) ||
                       firings * static_cast<double>(options.runs) > kSlowFirings;
  return is_slow && tally.leaped > 10 * tally.exact ? kTolerance : 0;
}

}  // namespace schuss::kinetics
