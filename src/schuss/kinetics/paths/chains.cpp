#include "schuss/kinetics/paths/chains.h"

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/kinetics/paths/jump_moves.h"
#include "schuss/kinetics/paths/particle_gibbs.h"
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

void transfer_path(Archive& archive, const Problem& problem, const Stretch& stretch, Path& path) {
  archive(path.start, path.widths, path.sweeps);
  for (const double count : path.start)
    archive.require(count >= 0 && count <= limits::kSpeciesCount);
  for (std::size_t k = 0; k < path.firings.size(); ++k) {
    archive.require(path.widths[k] >= WindowMoves::kLeastLogWidth);
    archive.list(path.firings[k], {}, [&](Firing& firing) {
      archive(firing.time, firing.reaction);
      archive.require(firing.reaction < problem.effects.size() && firing.time >= 0 &&
                      firing.time <= stretch.intervals[k].duration);
    });
  }
}

}  // namespace

Sample::Sample(Index size)
    : mean{VectorXd::Zero(size), MatrixXd::Zero(size, size)},
      chains(kChains, mean),
      scatter(mean.information),
      fisher(mean.information) {}

void Sample::transfer(Archive& archive) {
  archive(mean.score, mean.information, scatter, fisher, log_density);
  for (Chain& chain : chains) archive(chain.score, chain.information);
}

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
    if (random.below(hidden ? 128 : 4096) == 0) particles.redraw(stretch, path, random);
  }

  Walker walker;
  WindowMoves windows;
  JumpMoves jumps;
  ParticleGibbs particles;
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
      mean_scores_(MatrixXd::Zero(problem.size(), kChains * paths.size())),
      corrected_scores_(mean_scores_),
      controls_(kChains * paths.size()),
      last_weights_(problem.parameters.given()),
      workers_(pool.threads()) {
  constexpr std::size_t kMostGroups = 8;
  const std::size_t groups = std::min(paths.size(), kMostGroups);
  for (std::size_t chain = 0; chain < kChains; ++chain) {
    for (std::size_t i = 0; i < groups; ++i) tasks_.push_back({chain, {paths.size(), groups, i}});
  }
}

Chains::~Chains() = default;

VectorXd Chains::within_reach(VectorXd weights) const {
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
    walker.hazards.set_parameters(problem_.parameters.values_at(weights));
    if (std::ranges::all_of(paths_,
                            [&](auto& chain) { return std::ranges::all_of(chain, is_possible); })) {
      return weights;
    }
    weights = (weights + last_weights_) / 2;
  }
  return last_weights_;
}

Chains::Worker& Chains::worker_at(int thread, std::span<const double> values) {
  if (!workers_[thread]) workers_[thread] = std::make_unique<Worker>(problem_);
  workers_[thread]->scorer.set_parameters(values);
  return *workers_[thread];
}

Sample Chains::run(const VectorXd& weights, std::size_t sweeps) {
  last_weights_ = weights;
  const std::vector<double> values = problem_.parameters.values_at(weights);
  pool_.run(tasks_.size(), [&](std::size_t task, int thread) {
    run_task(tasks_[task], worker_at(thread, values), sweeps);
  });
  ++position_;
  refuse_long_paths(problem_, firings());
  work_ += static_cast<double>(sweeps) * work_per_sweep();
  return combine(sweeps);
}

void Chains::refuse_negative_rates(const VectorXd& weights) const {
  const Network& network = problem_.network;
  Walker walker(problem_);
  walker.hazards.set_parameters(problem_.parameters.values_at(weights));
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
  constexpr Index kMostControls = 24;
  if (std::exchange(controls_tried_, true)) return;
  const Index count = Worker(problem_).probes.controls();
  if (count > kMostControls) return;
  for (std::size_t i = 0; i < controls_.size(); ++i) {
    if (has_hidden_counts(problem_.stretches[i % problem_.stretches.size()])) continue;
    controls_[i] = {count, problem_.size()};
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
  task.sums = worker.scorer.zero_sums();
  VectorXd score;
  VectorXd offset;
  VectorXd mean;
  for (std::size_t i = task.stretches.first; i < task.stretches.end(); ++i) {
    const Stretch& stretch = problem_.stretches[i];
    const std::size_t place = task.chain * problem_.stretches.size() + i;
    Path& path = paths_[task.chain][i];
    Random random(seed_, Purpose::kSampling, position_, static_cast<std::uint32_t>(place + 1));
    Controls& controls = controls_[place];

    mean.setZero(problem_.size());
    for (double done = 0; done < static_cast<double>(sweeps); ++done) {
      worker.sweep(problem_, stretch, path, random);
      refuse_long_paths(problem_, firings_in(path));
      const double density_before = task.sums.log_density;
      score = worker.scorer.score(stretch, path, task.sums);
      // Welford's running mean and variance.
      offset = (score - mean) / (done + 1);
      mean += offset;
      offset *= std::sqrt(done * (done + 1));
      task.sums.information.noalias() -= offset * offset.transpose();
      if (!controls.active()) continue;
      const double density = task.sums.log_density - density_before;
      controls.add(worker.probes.weigh(stretch, path, score, density, random), score);
    }
    mean_scores_.col(place) = mean;
    if (controls.active()) controls.correct(mean, task.sums.information, sweeps);
    corrected_scores_.col(place) = mean;
  }
}

Sample Chains::combine(std::size_t sweeps) const {
  const double share = 1 / static_cast<double>(sweeps);
  Sample sample(problem_.size());
  for (const Task& task : tasks_) {
    sample.log_density += share / kChains * task.sums.log_density;
    sample.chains[task.chain].information += share * task.sums.information;
    sample.fisher += share / kChains * task.sums.fisher;
  }
  // The variance of the scores is that within a chain's sweeps, plus that between the chains.
  // Controls have been taken from one of its two factors.
  constexpr double kUnbiased = 1.0 * kChains / (kChains - 1);
  const Index stretches = std::ssize(problem_.stretches);
  const auto of_chain = [&](const MatrixXd& scores, std::size_t chain) {
    return scores.middleCols(chain * stretches, stretches);
  };
  const auto centred = [&](const MatrixXd& scores, std::size_t chain) {
    MatrixXd offsets = of_chain(scores, chain);
    for (std::size_t c = 0; c < kChains; ++c) offsets -= of_chain(scores, c) / kChains;
    return offsets;
  };
  for (std::size_t c = 0; c < kChains; ++c) {
    Sample::Chain& chain = sample.chains[c];
    const MatrixXd plain = centred(mean_scores_, c);
    const MatrixXd corrected = centred(corrected_scores_, c);
    const MatrixXd between = plain.lazyProduct(corrected.transpose());
    chain.score = of_chain(corrected_scores_, c).rowwise().sum();
    chain.information -= kUnbiased / 2 * (between + between.transpose());
    sample.scatter += kUnbiased / kChains * corrected.lazyProduct(corrected.transpose());
    sample.mean.score += chain.score / kChains;
    sample.mean.information += chain.information / kChains;
  }
  return sample;
}

void Chains::transfer(Archive& archive) {
  bool tried = controls_tried_;
  archive(position_, work_, last_weights_, tried);
  if (tried) use_controls();
  for (std::size_t place = 0; place < controls_.size(); ++place) {
    const std::size_t i = place % problem_.stretches.size();
    transfer_path(archive, problem_, problem_.stretches[i],
                  paths_[place / problem_.stretches.size()][i]);
    bool active = controls_[place].active();
    archive(active);
    archive.require(!active || controls_[place].active());
    if (active) {
      controls_[place].transfer(archive);
    } else {
      controls_[place] = {};
    }
  }
}

}  // namespace schuss::kinetics
