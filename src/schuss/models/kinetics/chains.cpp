#include "schuss/models/kinetics/chains.h"

#include "schuss/models/kinetics/algebra.h"
#include "schuss/models/kinetics/jump_moves.h"
#include "schuss/models/kinetics/scorer.h"
#include "schuss/models/kinetics/window_moves.h"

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
        scorer(problem, walker) {}

  Walker walker;
  WindowMoves windows;
  JumpMoves jumps;
  Scorer scorer;
};

struct Chains::Task {
  std::size_t chain;
  Share stretches;
  Scorer::Sums sums;               // With the variance of the scores taken from the information.
  std::vector<double> correction;  // To the mean score.
};

Chains::Chains(const Problem& problem, const std::vector<Path>& paths, std::uint64_t seed,
               std::uint32_t stream, ThreadPool& pool)
    : problem_(problem),
      seed_(seed),
      position_(std::uint64_t{stream} << 32),
      pool_(pool),
      paths_(kChains, paths),
      mean_scores_(kChains * paths.size() * problem.parameters.size()),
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

void Chains::use_controls() {
  constexpr std::size_t kMostControls = 8;
  if (problem_.closed.basic > kMostControls) return;
  for (std::size_t i = 0; i < controls_.size(); ++i) {
    if (has_hidden_counts(problem_.stretches[i % problem_.stretches.size()])) continue;
    controls_[i] = {problem_.closed.basic, problem_.parameters.size()};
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
    const double probes =
        controls_[i].active() ? 0.3 * static_cast<double>(problem_.closed.basic) : 0;
    work += visits * (has_hidden_counts(problem_.stretches[i]) ? 2 : 1 + probes);
  }
  return kChains * work * (0.8 + reactions / 10);
}

void Chains::run_task(Task& task, Worker& worker, std::size_t sweeps) {
  const std::size_t size = problem_.parameters.size();
  task.sums = worker.scorer.zero_sums();
  task.correction.assign(size, 0);
  std::vector<double> offset(size);
  for (std::size_t i = task.stretches.first; i < task.stretches.end(); ++i) {
    const Stretch& stretch = problem_.stretches[i];
    const std::size_t place = task.chain * problem_.stretches.size() + i;
    Path& path = paths_[task.chain][i];
    Random random(seed_, Purpose::kSampling, position_, static_cast<std::uint32_t>(place + 1));
    double* mean = &mean_scores_[place * size];
    Controls& controls = controls_[place];

    for (double done = 0; done < static_cast<double>(sweeps); ++done) {
      worker.windows.sweep(stretch, path, random);
      if (has_hidden_counts(stretch) || (problem_.closed.basic > 0 && random.below(8) == 0)) {
        worker.jumps.sweep(stretch, path, random);
      }
      refuse_long_paths(problem_, firings_in(path));
      const double density_before = task.sums.log_density;
      // Welford's running mean and variance. The first offset is from the mean of the last run.
      const std::span<const double> score = worker.scorer.score(stretch, path, task.sums);
      for (std::size_t p = 0; p < size; ++p)
        mean[p] += (offset[p] = score[p] - mean[p]) / (done + 1);
      add_outer(task.sums.information, -done / (done + 1), offset);
      if (!controls.active()) continue;
      const double density = task.sums.log_density - density_before;
      controls.add(worker.jumps.imbalances(path, stretch.intervals[0].duration, density, random),
                   offset);
    }
    if (controls.active()) controls.correct(task.correction, sweeps);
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
    add_scaled(sample.chains[task.chain].score, 1, task.correction);
    add_scaled(sample.fisher, share / kChains, task.sums.fisher);
  }
  // The variance of the scores is that within a chain's sweeps, plus that between the chains.
  std::vector<double> offset;
  for (std::size_t i = 0; i < stretches; ++i) {
    const auto score = [&](std::size_t chain) {
      return std::span(mean_scores_).subspan((chain * stretches + i) * size, size);
    };
    for (std::size_t c = 0; c < kChains; ++c) {
      add_scaled(sample.chains[c].score, 1, score(c));
      offset.assign(score(c).begin(), score(c).end());
      for (std::size_t d = 0; d < kChains; ++d) add_scaled(offset, -1.0 / kChains, score(d));
      add_outer(sample.chains[c].information, -1.0 * kChains / (kChains - 1), offset);
      add_outer(sample.scatter, 1.0 / (kChains - 1), offset);
    }
  }
  for (const Sample::Chain& chain : sample.chains) {
    add_scaled(sample.mean.score, 1.0 / kChains, chain.score);
    add_scaled(sample.mean.information, 1.0 / kChains, chain.information);
  }
  return sample;
}

}  // namespace schuss::kinetics
