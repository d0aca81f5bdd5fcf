#include "schuss/kinetics/paths/chains.h"

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/kinetics/fit/algebra.h"
#include "schuss/kinetics/paths/jump_moves.h"
#include "schuss/kinetics/paths/particle_moves.h"
#include "schuss/kinetics/paths/scorer.h"
#include "schuss/kinetics/paths/window_moves.h"

namespace schuss::kinetics {
namespace {

std::size_t firings_in(const Path& path) {
  std::size_t count = 0;
  for (const std::vector<Firing>& interval : path.firings) count += interval.size();
  return count;
}

bool has_hidden_counts(const Stretch& stretch) {
  return stretch.intervals.size() > 1 || stretch.ends_open() || stretch.start_pattern != nullptr;
}

}  // namespace

struct Chains::Worker {
  explicit Worker(const Problem& problem)
      : walker(problem),
        windows(problem, walker),
        jumps(problem, walker),
        particles(walker),
        scorer(problem, walker),
        probes(problem, scorer) {}

  // Windows do most of the mixing. The other moves cost more, and are there for hidden counts. With
  // none hidden they are rare, and without null vectors windows reach every path alone.
  void sweep(const Problem& problem, const Stretch& stretch, Path& path, Random& random) {
    windows.sweep(stretch, path, random);
    const bool hidden = has_hidden_counts(stretch);
    if (!hidden && problem.closed.basic == 0) return;
    if (hidden || random.below(8) == 0) jumps.sweep(stretch, path, random);
    if (random.below(hidden ? 128 : 4096) == 0) particles.sweep(stretch, path, random);
  }

  Walker walker;
  WindowMoves windows;
  JumpMoves jumps;
  ParticleMoves particles;
  Scorer scorer;
  Probes probes;
};

struct Chains::Task {
  std::size_t chain;
  Share stretches;
  Scorer::Sums sums;  // With the variance of the scores taken from the information.
};

Chains::Chains(const Problem& problem, const std::vector<Path>& paths, std::uint64_t seed,
               std::uint32_t stream, ThreadPool& pool)
    : problem_(problem),
      seed_(seed),
      position_(std::uint64_t{stream} << 32),
      pool_(pool),
      paths_(kChains, paths),
      mean_scores_(kChains * paths.size() * problem.parameters.size()),
      corrected_scores_(mean_scores_),
      controls_(kChains * paths.size()),
      workers_(pool.threads()) {
  for (const std::size_t slot : problem.parameters) {
    last_weights_.push_back(std::log(problem.network.values[slot]));
  }
  constexpr std::size_t kMostGroups = 8;
  const std::size_t groups = std::min(paths.size(), kMostGroups);
  for (std::size_t chain = 0; chain < kChains; ++chain) {
    for (std::size_t i = 0; i < groups; ++i) tasks_.push_back({chain, {paths.size(), groups, i}});
  }
}

Chains::~Chains() = default;

std::vector<double> Chains::within_reach(std::vector<double> weights) const {
  Walker walker(problem_);
  const auto is_possible = [&](const Path& path) {
    walker.start(path.start);
    for (const std::vector<Firing>& interval : path.firings) {
      for (const Firing& firing : interval) {
        if (walker.h[firing.reaction] == 0 || std::isinf(walker.total)) return false;
        walker.fire(firing.reaction);
      }
    }
    return true;
  };
  for (int halvings = 0; halvings < 30; ++halvings) {
    walker.hazards.set_parameters(problem_.values_at(weights));
    if (std::ranges::all_of(paths_,
                            [&](auto& chain) { return std::ranges::all_of(chain, is_possible); })) {
      return weights;
    }
    for (std::size_t i = 0; i < weights.size(); ++i)
      weights[i] = (weights[i] + last_weights_[i]) / 2;
  }
  return last_weights_;
}

Sample Chains::run(std::span<const double> weights, std::size_t sweeps) {
  last_weights_.assign(weights.begin(), weights.end());
  const std::vector<double> values = problem_.values_at(weights);
  pool_.run(tasks_.size(), [&](std::size_t task, int thread) {
    if (!workers_[thread]) workers_[thread] = std::make_unique<Worker>(problem_);
    workers_[thread]->scorer.set_parameters(values);
    run_task(tasks_[task], *workers_[thread], sweeps);
  });
  ++position_;
  refuse_long_paths(problem_, firings());
  work_ += static_cast<double>(sweeps) * work_per_sweep();
  return combine(sweeps);
}

void Chains::refuse_negative_rates(std::span<const double> weights) const {
  const Network& network = problem_.network;
  Walker walker(problem_);
  walker.hazards.set_parameters(problem_.values_at(weights));
  const auto check = [&] {
    for (std::size_t r = 0; r < walker.h.size(); ++r) {
      if (walker.h[r] > 0) continue;
      const double rate = walker.hazards(r, walker.x.data());
      if (rate >= 0) continue;
      throw Error(
          "{}: at the fitted values, the rate of {} is {:g}{}; a rate must be 0 or more, so write "
          "max(0, ...) if it should stop there",
          network.source, quote(network.reactions[r].name), rate,
          describe_counts(network, walker.hazards.inputs(r), walker.x));
    }
  };
  for (const std::vector<Path>& chain : paths_) {
    for (const Path& path : chain) {
      walker.start(path.start);
      check();
      for (const std::vector<Firing>& interval : path.firings) {
        for (const Firing& firing : interval) {
          walker.fire(firing.reaction);
          check();
        }
      }
    }
  }
}

void Chains::use_controls() {
  constexpr std::size_t kMostControls = 24;
  if (std::exchange(controls_tried_, true)) return;
  const std::size_t count = Worker(problem_).probes.controls();
  if (count > kMostControls) return;
  for (std::size_t i = 0; i < controls_.size(); ++i) {
    if (has_hidden_counts(problem_.stretches[i % problem_.stretches.size()])) continue;
    controls_[i] = {count, problem_.parameters.size()};
  }
}

std::size_t Chains::firings() const {
  std::size_t count = 0;
  for (const Path& path : paths_[0]) count += firings_in(path);
  return count;
}

double Chains::work_per_sweep() const {
  const auto reactions = static_cast<double>(problem_.effects.size());
  double work = 0;
  for (std::size_t i = 0; i < problem_.stretches.size(); ++i) {
    const Path& path = paths_[0][i];
    const auto visits = static_cast<double>(firings_in(path) + 6 * path.firings.size());
    const std::size_t jumps = problem_.closed.basic * Probes::count_for(firings_in(path));
    const double probes = controls_[i].active() ? 0.3 * static_cast<double>(jumps) : 0;
    work += visits * (has_hidden_counts(problem_.stretches[i]) ? 2 : 1 + probes);
  }
  return kChains * work * (0.8 + reactions / 10);
}

void Chains::run_task(Task& task, Worker& worker, std::size_t sweeps) {
  const std::size_t size = problem_.parameters.size();
  task.sums = worker.scorer.zero_sums();
  std::vector<double> score(size);
  std::vector<double> offset(size);
  for (std::size_t i = task.stretches.first; i < task.stretches.end(); ++i) {
    const Stretch& stretch = problem_.stretches[i];
    const std::size_t place = task.chain * problem_.stretches.size() + i;
    Path& path = paths_[task.chain][i];
    Random random(seed_, Purpose::kSampling, position_, static_cast<std::uint32_t>(place + 1));
    double* mean = &mean_scores_[place * size];
    Controls& controls = controls_[place];

    for (double done = 0; done < static_cast<double>(sweeps); ++done) {
      worker.sweep(problem_, stretch, path, random);
      refuse_long_paths(problem_, firings_in(path));
      const double density_before = task.sums.log_density;
      // Welford's running mean and variance. The first offset is from the mean of the last run.
      std::ranges::copy(worker.scorer.score(stretch, path, task.sums), score.begin());
      for (std::size_t p = 0; p < size; ++p)
        mean[p] += (offset[p] = score[p] - mean[p]) / (done + 1);
      add_outer(task.sums.information, -done / (done + 1), offset);
      if (!controls.active()) continue;
      const double density = task.sums.log_density - density_before;
      controls.add(worker.probes.weigh(stretch, path, score, density, random), score);
    }
    const auto corrected = std::span(corrected_scores_).subspan(place * size, size);
    std::copy_n(mean, size, corrected.begin());
    if (controls.active()) controls.correct(corrected, task.sums.information, sweeps);
  }
}

Sample Chains::combine(std::size_t sweeps) const {
  const std::size_t size = problem_.parameters.size();
  const std::size_t stretches = problem_.stretches.size();
  const double share = 1 / static_cast<double>(sweeps);
  const Sample::Chain zero = {std::vector<double>(size), std::vector<double>(size * size)};
  Sample sample = {std::vector(kChains, zero), zero, zero.information, zero.information};
  for (const Task& task : tasks_) {
    sample.log_density += share / kChains * task.sums.log_density;
    add_scaled(sample.chains[task.chain].information, share, task.sums.information);
    add_scaled(sample.fisher, share / kChains, task.sums.fisher);
  }
  // The variance of the scores is that within a chain's sweeps, plus that between the chains.
  // Controls have been taken from one of its two factors.
  constexpr double kUnbiased = 1.0 * kChains / (kChains - 1);
  std::vector<double> plain;
  std::vector<double> corrected;
  for (std::size_t i = 0; i < stretches; ++i) {
    const auto of_chain = [&](std::span<const double> scores, std::size_t chain) {
      return scores.subspan((chain * stretches + i) * size, size);
    };
    for (std::size_t c = 0; c < kChains; ++c) {
      const auto centre = [&](std::span<const double> scores, std::vector<double>& offset) {
        offset.assign(size, 0);
        add_scaled(offset, 1, of_chain(scores, c));
        for (std::size_t d = 0; d < kChains; ++d) {
          add_scaled(offset, -1.0 / kChains, of_chain(scores, d));
        }
      };
      centre(mean_scores_, plain);
      centre(corrected_scores_, corrected);
      add_scaled(sample.chains[c].score, 1, of_chain(corrected_scores_, c));
      add_outer(sample.scatter, kUnbiased / kChains, corrected);
      for (std::size_t p = 0; p < size; ++p) {
        const auto row = std::span(sample.chains[c].information).subspan(p * size, size);
        add_scaled(row, -kUnbiased / 2 * plain[p], corrected);
        add_scaled(row, -kUnbiased / 2 * corrected[p], plain);
      }
    }
  }
  for (const Sample::Chain& chain : sample.chains) {
    add_scaled(sample.mean.score, 1.0 / kChains, chain.score);
    add_scaled(sample.mean.information, 1.0 / kChains, chain.information);
  }
  return sample;
}

}  // namespace schuss::kinetics
