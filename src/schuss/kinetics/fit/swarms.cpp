#include "schuss/kinetics/fit/swarms.h"

#include <fmt/core.h>

#include <numeric>

namespace schuss::kinetics {
namespace {

constexpr std::size_t kSwarmParticles = 256;
constexpr double kUsualPasses = 20;
// Of a weight's walk through one pass.
constexpr double kFirstDeviation = 0.7;
constexpr double kLastDeviation = 0.03;

}  // namespace

std::vector<VectorXd> promising_starts(Likelihood& likelihood, std::size_t count) {
  constexpr std::size_t kTriesForEach = 24;
  std::vector<VectorXd> starts = {likelihood.parameters().given()};
  std::vector<VectorXd> tries((count - 1) * kTriesForEach, starts[0]);
  Random random = likelihood.new_random();
  for (VectorXd& point : tries) {
    const double deviation = random.uniform(0.5, 2);
    for (double& weight : point) weight += deviation * random.normal();
  }
  const std::vector<Filtered> runs = likelihood.run_at(tries, 1, 64);
  std::vector<std::size_t> order(tries.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](auto a, auto b) { return runs[a].is_better_than(runs[b]); });
  for (std::size_t i = 0; i + 1 < count; ++i) starts.push_back(tries[order[i]]);
  return starts;
}

Swarms::Swarms(Likelihood& likelihood, const std::vector<VectorXd>& starts, double effort)
    : likelihood_(likelihood),
      planned_passes_(
          static_cast<std::size_t>(std::clamp(kUsualPasses * std::sqrt(effort), 4.0, 400.0))) {
  for (const VectorXd& start : starts) {
    swarms_.emplace_back(start.replicate(1, kSwarmParticles));
    traces_.push_back({start});
  }
}

VectorXd Swarms::means() const {
  const Index size = swarms_[0].rows();
  VectorXd all(size * std::ssize(swarms_));
  for (Index i = 0; i < std::ssize(swarms_); ++i) all.segment(i * size, size) = traces_[i].back();
  return all;
}

double Swarms::deviation() const {
  const auto planned = static_cast<double>(planned_passes_);
  const auto done = static_cast<double>(coolings_);
  return kFirstDeviation *
         std::pow(kLastDeviation / kFirstDeviation, std::min(done / planned, 1.0)) *
         std::pow(0.75, std::max(done - planned, 0.0));
}

VectorXd Swarms::score_at(const VectorXd& weights) {
  const double step = deviation();
  const FilterSettings settings = {kSwarmParticles, likelihood_.tolerance};
  const std::vector<Filtered> runs = likelihood_.run(
      swarms_.size(), false, [&](std::size_t i, ParticleFilter& filter, Random& random) {
        Filtered run =
            filter.run_swarm(likelihood_.data().trajectories, swarms_[i], step, settings, random);
        traces_[i].emplace_back(swarms_[i].rowwise().mean());
        return run;
      });
  best_ = std::ranges::min_element(runs, &Filtered::is_better_than) - runs.begin();
  levels_.push_back(runs[best_].log_likelihood);
  has_misses_ = !runs[best_].misses.empty();
  // A swarm that is still on its way keeps its stride.
  const auto trace = traces_[best_].rbegin();
  const bool is_travelling = (trace[0] - trace[1]).cwiseAbs().maxCoeff() > step && passes() > 1 &&
                             (has_misses_ || levels_.back() > levels_.rbegin()[1] + 10);
  if (!is_travelling || passes() > coolings_ + planned_passes_) ++coolings_;
  return means() - weights;
}

// Where the data are very precise, the walk goes on shrinking for as long as that gains much.
bool Swarms::is_done() {
  if (coolings_ < planned_passes_) return false;
  // Exact counts may be missed only because the walk is wider than their own spread.
  const bool has_views = !likelihood_.parameters().network().views.empty();
  const auto level = levels_.rbegin();
  const double gain = std::max(level[0], level[1]) - std::max(level[2], level[3]);
  return (gain < 1.5 && (!has_misses_ || has_views)) || deviation() < 1e-5;
}

std::string Swarms::progress() const {
  return fmt::format("searching from {} starts: pass {}", swarms_.size(), passes() + 1);
}

void Swarms::transfer(Archive& archive) {
  archive(best_, coolings_, has_misses_);
  archive.list(levels_, 0, [&](double& level) { archive(level); });
  for (std::size_t i = 0; i < swarms_.size(); ++i) {
    archive(swarms_[i]);
    archive.list(traces_[i], VectorXd(swarms_[i].rows()), [&](VectorXd& each) { archive(each); });
    archive.require(traces_[i].size() == levels_.size() + 1 && swarms_[i].allFinite() &&
                    best_ < swarms_.size() && coolings_ <= levels_.size());
  }
}

}  // namespace schuss::kinetics
