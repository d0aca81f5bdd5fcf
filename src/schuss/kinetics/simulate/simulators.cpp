#include "schuss/kinetics/simulate/simulators.h"

#include <array>
#include <limits>

#include "schuss/base/random.h"
#include "schuss/base/text.h"
#include "schuss/kinetics/network/events.h"
#include "schuss/kinetics/network/forcing.h"
#include "schuss/kinetics/simulate/hazard_tree.h"
#include "schuss/kinetics/simulate/particle_runs.h"

namespace schuss::kinetics {
namespace {

using kernels::kRunsAbreast;

constexpr double kNever = std::numeric_limits<double>::infinity();

std::uint64_t random_word(Random& random) {
  const std::uint64_t high = random.bits();
  return high << 32 | random.bits();
}

// `values` has the run's counts, parameters and time.
double* record_outputs(const Network& network, std::span<const double> values, double* out) {
  for (const Output& output : network.outputs) *out++ = output.value(values.data());
  return out;
}

// The random numbers of a run on its own, made in vectors ahead of need.
struct Draws {
  explicit Draws(Random& random) {
    for (std::uint64_t& word : generators) word = random_word(random);
  }

  // Makes sure that some are left.
  void top_up() {
    if (used < kBlock) return;
    kernels::draw_waits_and_shares(generators, waits, shares, kBlock);
    used = 0;
  }

  static constexpr std::size_t kBlock = 16 * kRunsAbreast;
  alignas(kAlignment) std::uint64_t generators[4 * kRunsAbreast];
  alignas(kAlignment) double waits[kBlock];   // Standard exponentials.
  alignas(kAlignment) double shares[kBlock];  // Uniforms below 1.
  std::size_t used = kBlock;
};

class SingleRuns final : public Simulator {
 public:
  explicit SingleRuns(const Experiment& experiment)
      : experiment_(experiment),
        network_(experiment.network),
        hazards_(experiment.hazards),
        tree_(hazards_.size()),
        events_(network_),
        values_(network_.values) {
    if (network_.depends_on_time()) forcing_.emplace(network_, values_, Window{0, end()});
    for (std::uint32_t r = 0; r < hazards_.size(); ++r) all_reactions_.push_back(r);
  }

  std::size_t runs_abreast() const override { return 1; }

  void run(std::uint64_t first, double* out) override {
    Random random(experiment_.options.seed, Purpose::kSampling, first);
    Draws draws(random);
    Recorder recorder(experiment_, first);
    recorder.start(values_);
    firings_ = 0;
    events_.start_run();
    events_.settle(values_, random);
    take_values();
    for (const double time : experiment_.times) {
      // An event at "time > 25" shows in the record for 25.
      network_.events.empty() && !forcing_ ? advance<false>(time, draws, random)
                                           : advance<true>(just_after(time), draws, random);
      const double reached = std::exchange(values_.back(), time);
      out = recorder.record(values_, out);
      for (const std::size_t counter : network_.counters) x_[counter] = 0;
      values_.back() = reached;
    }
  }

 private:
  double end() const { return just_after(experiment_.times.back()); }

  void take_values() {
    const double time = values_.back();
    x_ = state_of(values_, network_.species);
    if (forcing_ && time < end()) window_ = forcing_->first_window(values_, {time, end()});
    if (forcing_) values_.back() = window_.midpoint();
    hazards_.set_parameters(values_);
    update(all_reactions_, values_.back() = time);
  }

  void give_values(double time) {
    std::copy_n(x_.begin(), network_.species, values_.begin());
    values_.back() = time;
  }

  void update(std::span<const std::uint32_t> reactions, double time) {
    tree_.update(reactions, [&](std::size_t r) {
      const double hazard = hazards_(r, x_.data());
      if (!(hazard >= 0 && hazard < kNever)) report_rate(r, hazard, time);
      return hazard;
    });
  }

  // With `kEvents`, it stops for events and at the ends of windows.
  template <bool kEvents>
  void advance(double until, Draws& draws, Random& random) {
    for (double time = values_.back(); time < until;) {
      const double stop =
          kEvents ? std::min({until, events_.next_time(values_), window_.to}) : until;
      draws.top_up();
      const std::size_t draw = draws.used++;
      time += draws.waits[draw] / tree_.total();
      if (time < stop) {
        const Effect& effect = experiment_.effects[tree_.pick(draws.shares[draw])];
        effect.apply(x_.data());
        update(effect.affected, time);
        count_firings(1, time);
      } else {
        time = stop;  // The wait is dropped, which is exact since waits have no memory.
      }
      if constexpr (kEvents) {
        give_values(time);
        if (const std::size_t done = events_.settle(values_, random);
            done > 0 || time >= window_.to) {
          take_values();
          count_firings(std::max<std::size_t>(done, 1), time);
        }
      }
    }
    give_values(until);
  }

  void count_firings(std::size_t count, double time) {
    if ((firings_ += count) <= experiment_.options.max_firings) return;
    give_values(time);
    report_explosion(experiment_, values_);
  }

  [[noreturn]] void report_rate(std::size_t r, double hazard, double time) const {
    const std::string state = describe_counts(network_, hazards_.inputs(r), x_);
    throw Error("{}: the rate of {} is {:g} at time {:.4g}{}; a rate must be finite and 0 or more",
                network_.source, quote(network_.reactions[r].name), hazard, time, state);
  }

  const Experiment& experiment_;
  const Network& network_;
  Hazards hazards_;
  HazardTree tree_;
  EventQueue events_;
  std::vector<std::uint32_t> all_reactions_;
  std::vector<double> values_;
  std::vector<double> x_;
  std::optional<Forcing> forcing_;
  Window window_ = {0, kNever};
  std::uint64_t firings_ = 0;
};

// One run of a few reactions, each of mass action with two factors at most. Every step waits for
// the one before, so the factors stay in registers, and counts are worked out only to be recorded.
template <std::size_t kReactions>
class SmallRuns final : public Simulator {
 public:
  explicit SmallRuns(const Experiment& experiment) : experiment_(experiment) {
    const std::span<const kernels::MassAction> laws = experiment.hazards.mass_action();
    const std::vector<double> start =
        state_of(experiment.network.values, experiment.network.species);
    for (std::size_t r = 0; r < laws.size(); ++r) {
      scales_[r] = laws[r].scale;
      for (const std::size_t i : {0, 1}) {
        start_[i][r] = start[laws[r].species[i]] - laws[r].less[i];
        for (std::size_t fired = 0; fired < laws.size(); ++fired) {
          for (const auto& [species, amount] : experiment.effects[fired].changes) {
            shifts_[fired][i][r] += species == laws[r].species[i] ? amount : 0;
          }
        }
      }
    }
  }

  std::size_t runs_abreast() const override { return 1; }

  void run(std::uint64_t first, double* out) override {
    const Network& network = experiment_.network;
    Random random(experiment_.options.seed, Purpose::kSampling, first);
    Draws draws(random);
    Run run = {start_};
    std::vector<double> values = network.values;
    std::uint64_t firings = 0;
    for (const double until : experiment_.times) {
      while (run.time < until && firings <= experiment_.options.max_firings) {
        draws.top_up();
        firings += advance(run, until, draws);
      }
      for (std::size_t r = 0; r < network.reactions.size(); ++r) {
        experiment_.effects[r].apply(values.data(), std::exchange(run.fired[r], 0));
      }
      values.back() = run.time;
      if (firings > experiment_.options.max_firings) report_explosion(experiment_, values);
      out = record_outputs(network, values, out);
    }
  }

 private:
  using Factors = std::array<std::array<double, kReactions>, 2>;
  using Sums = std::array<double, kReactions>;  // Of the hazards up to each reaction.
  struct Run {
    Factors factors;
    double time = 0;
    std::array<std::int64_t, kReactions> fired = {};  // Since the last record.
  };

  // Goes on until the time or the draws run out, with no call that would spill the registers.
  // Returns the number of firings.
  [[gnu::noinline]] std::size_t advance(Run& run, double until, Draws& draws) const {
    Factors factors = run.factors;
    double time = run.time;
    std::size_t draw = draws.used;
    Sums before = sums_of(factors);
    for (; draw < Draws::kBlock; ++draw) {
      const Sums sums = sums_of(factors);
      if (!((time += draws.waits[draw] / std::abs(sums.back())) < until)) break;
      // One firing seldom changes the choice of the next. So the processor can go on with the
      // choice that the state before would give, while it checks that, and two steps overlap.
      std::size_t chosen = choose(std::exchange(before, sums), draws.shares[draw]);
      const std::size_t right = choose(sums, draws.shares[draw]);
      if (opaque(chosen) != right) [[unlikely]] {
        chosen = opaque(right);
      }
      ++run.fired[chosen];
      unrolled([&](std::size_t r) {
        factors[0][r] += shifts_[chosen][0][r];
        factors[1][r] += shifts_[chosen][1][r];
      });
    }
    run.factors = factors;
    run.time = draw < Draws::kBlock ? until : time;
    return draw - std::exchange(draws.used, draw + 1);
  }

  Sums sums_of(const Factors& factors) const {
    Sums sums;
    unrolled([&](std::size_t r) {
      sums[r] = scales_[r] * factors[0][r] * factors[1][r];
      if (r > 0) sums[r] += sums[r - 1];
    });
    return sums;
  }

  static std::size_t choose(const Sums& sums, double share) {
    const double mark = share * sums.back();
    std::size_t chosen = 0;
    unrolled([&](std::size_t r) { chosen += r > 0 && sums[r - 1] <= mark ? 1 : 0; });
    return chosen;
  }

  // Keeps the compiler from seeing that a branch could be left out.
  static std::size_t opaque(std::size_t value) {
    asm volatile("" : "+r"(value));
    return value;
  }

  static void unrolled(const auto& body) {
#pragma GCC unroll 8
    for (std::size_t r = 0; r < kReactions; ++r) body(r);
  }

  const Experiment& experiment_;
  std::array<double, kReactions> scales_ = {};
  Factors start_ = {};
  std::array<Factors, kReactions> shifts_ = {};  // For each reaction that may fire.
};

class RunsInLanes final : public Simulator {
 public:
  explicit RunsInLanes(const Experiment& experiment)
      : experiment_(experiment),
        network_(experiment.network),
        counts_(network_.species * kRunsAbreast),
        sums_(network_.reactions.size() * kRunsAbreast),
        values_(network_.values) {
    for (const Reaction& reaction : network_.reactions) {
      for (const auto& [species, count] : reaction.changes) {
        changes_.push_back({static_cast<std::uint32_t>(species), static_cast<double>(count)});
      }
      change_ends_.push_back(static_cast<std::uint32_t>(changes_.size()));
    }
  }

  std::size_t runs_abreast() const override { return kRunsAbreast; }

  void run(std::uint64_t first, double* out) override {
    start(first);
    const kernels::RunsAbreast runs = {experiment_.hazards.mass_action(),
                                       changes_,
                                       change_ends_,
                                       counts_.data(),
                                       sums_.data(),
                                       generators_.data(),
                                       firings_.data(),
                                       times_.data()};
    const auto most_firings = static_cast<double>(experiment_.options.max_firings);
    const std::size_t run_values = experiment_.times.size() * network_.outputs.size();
    for (const double time : experiment_.times) {
      if (!kernels::advance_runs(runs, time, most_firings)) {
        report_explosion(experiment_,
                         values_of(std::ranges::max_element(firings_) - firings_.begin()));
      }
      for (std::size_t lane = 0; lane < kRunsAbreast; ++lane) {
        record_outputs(network_, values_of(lane), out + lane * run_values);
      }
      out += network_.outputs.size();
    }
  }

 private:
  void start(std::uint64_t first) {
    for (std::size_t lane = 0; lane < kRunsAbreast; ++lane) {
      Random random(experiment_.options.seed, Purpose::kSampling, first + lane);
      for (std::size_t i = lane; i < generators_.size(); i += kRunsAbreast) {
        generators_[i] = random_word(random);
      }
      for (std::size_t s = 0; s < network_.species; ++s) {
        counts_[s * kRunsAbreast + lane] = network_.values[s];
      }
      firings_[lane] = 0;
      // A lane that is not wanted has no time left, so it can neither slow the others nor explode.
      times_[lane] = first + lane < experiment_.options.runs ? 0 : kNever;
    }
  }

  std::span<const double> values_of(std::size_t lane) {
    for (std::size_t s = 0; s < network_.species; ++s)
      values_[s] = counts_[s * kRunsAbreast + lane];
    values_.back() = times_[lane];
    return values_;
  }

  const Experiment& experiment_;
  const Network& network_;
  std::vector<kernels::Change> changes_;
  std::vector<std::uint32_t> change_ends_;
  Buffer<double> counts_;
  Buffer<double> sums_;
  Buffer<std::uint64_t> generators_{4 * kRunsAbreast};
  Buffer<double> firings_{kRunsAbreast};
  Buffer<double> times_{kRunsAbreast};
  std::vector<double> values_;
};

}  // namespace

void report_explosion(const Experiment& experiment, std::span<const double> values) {
  const Network& network = experiment.network;
  const auto most = std::max_element(values.begin(), values.begin() + network.species);
  throw Error(
      "{}: a run reached the limit of {} firings at time {:.4g}, with {} at {:g}. If the network "
      "is not exploding, raise --max-firings",
      network.source, with_commas(experiment.options.max_firings), values.back(),
      quote(network.names[most - values.begin()]), *most);
}

Recorder::Recorder(const Experiment& experiment, std::uint64_t run)
    : network_(experiment.network), random_(experiment.options.seed, Purpose::kSampling, run, 1) {}

void Recorder::start(std::span<double> values) {
  std::ranges::copy(network_.values, values.begin());
  if (const std::optional<std::size_t> species = draw_start(network_, values, random_)) {
    throw Error("{}: the starting count of {} came out as no whole number of 0 or more",
                network_.source, quote(network_.names[*species]));
  }
}

double* Recorder::record(std::span<double> values, double* out) {
  out = record_outputs(network_, values, out);
  for (const auto& [name, distribution] : network_.views) {
    if (!std::isnan(*out++ = distribution.draw(values.data(), random_))) continue;
    std::vector<std::string> arguments;
    for (const Expression& x : distribution.arguments) {
      arguments.push_back(fmt::format("{:g}", x(values.data())));
    }
    throw Error("{}: at time {:.4g}, {} would be drawn from {}({}), which is no distribution",
                network_.source, values.back(), quote(name), distribution.name(),
                join(arguments, ", "));
  }
  for (const std::size_t counter : network_.counters) values[counter] = 0;
  return out;
}

Experiment::Experiment(const Network& simulated, const SimulateOptions& chosen)
    : network(simulated),
      options(chosen),
      times(recording_times(network, options)),
      hazards(network),
      effects(effects_of(network, hazards)),
      tolerance(leap_tolerance(network, options)) {}

std::unique_ptr<Simulator> make_simulator(const Experiment& experiment) {
  const Network& network = experiment.network;
  const std::size_t reactions = network.reactions.size();
  const bool is_general = network.is_noisy() || network.depends_on_time();
  const bool plain = network.events.empty() && !is_general &&
                     std::ranges::all_of(experiment.hazards.mass_action(), [](const auto& law) {
                       return law.order >= 0 && law.scale >= 0 && law.scale < 1e200;
                     });
  // A step in lanes visits every reaction, and a step of a single run only those affected.
  const std::size_t lanes_used = std::min<std::uint64_t>(experiment.options.runs, kRunsAbreast);
  const bool pays = lanes_used > 4 && reactions <= 12 * lanes_used;
  const bool fits = experiment.times.size() * network.columns().size() <= limits::kRunValues / 64;
  if (experiment.tolerance > 0 || (is_general && network.events.empty() && pays && fits)) {
    return make_particle_runs(experiment);
  }
  if (plain && pays && fits) return std::make_unique<RunsInLanes>(experiment);
  if (plain &&
      std::ranges::max(experiment.hazards.mass_action(), {}, &kernels::MassAction::order).order <=
          2) {
    if (reactions <= 2) return std::make_unique<SmallRuns<2>>(experiment);
    if (reactions <= 4) return std::make_unique<SmallRuns<4>>(experiment);
    if (reactions <= 8) return std::make_unique<SmallRuns<8>>(experiment);
  }
  return std::make_unique<SingleRuns>(experiment);
}

}  // namespace schuss::kinetics
