#include "schuss/kinetics/fit/multi_start.h"

#include <limits>

#include "schuss/base/text.h"
#include "schuss/kinetics/fit/findings.h"
#include "schuss/train/checkpoint.h"

namespace schuss::kinetics {
namespace {

// In Chains::work, of which a core does some tens of millions a second.
constexpr double kUsualWork = 2e8;
constexpr std::size_t kMostRefinements = 3;
constexpr const char* kStateName = "starts";

Goal rough_goal(double work) {
  constexpr double kAny = std::numeric_limits<double>::infinity();
  return {.precision = kAny,
          .share = 1.0 / 3,
          .information_error = 1.0 / 3,
          .flat_slope = 0.03,
          .flat_noise = kAny,
          .decay = 0.6,
          .cheap_work = 0,
          .patience = work / 8,
          .most_work = work / 8};
}

Goal fine_goal(double work, double precision) {
  return {.precision = precision,
          .share = 0.1,
          .information_error = 0.15,
          .flat_slope = 0.01,
          .flat_noise = 0.04,
          .decay = 0.8,
          .cheap_work = work / 100,
          .patience = work,
          .most_work = 3 * work};
}

// By how much a gain in log-likelihood is beyond both its noise and what could matter.
double sure_gain(const Measured& gain) { return gain.value - 2 * gain.error - 0.1; }

Start::Verdict verdict_of(const Comparison& comparison) {
  using enum Start::Verdict;
  if (comparison.close) return kAgrees;
  if (sure_gain(comparison.gain) > 0) return kMoreLikely;
  return comparison.gain.value < -0.5 - 2 * comparison.gain.error ? kLessLikely : kAsLikely;
}

std::vector<double> rates_at(const VectorXd& weights) {
  std::vector<double> rates;
  for (const double weight : weights) rates.push_back(std::exp(weight));
  return rates;
}

}  // namespace

MultiStart::MultiStart(const Problem& problem, const std::vector<Path>& paths,
                       const std::vector<VectorXd>& points, const FitOptions& options,
                       ThreadPool& pool)
    : problem_(problem),
      paths_(paths),
      points_(points),
      options_(options),
      pool_(pool),
      work_(kUsualWork * options.effort) {
  for (const VectorXd& point : points) outcomes_.push_back({.end = point});
}

std::optional<Fit> MultiStart::run(const FitObservers& observers, Checkpoints checkpoints) {
  if (checkpoints.resume_from != nullptr) {
    State state;
    state.add_encoded(Archive::part(kStateName, *this));
    restore_checkpoint(*checkpoints.resume_from, state);
  }
  do {
    // The trainer puts a resumed search back where it was.
    auto search = checkpoints.resume_from != nullptr ? new_search() : begin_stage();
    if (!run_stage(*search, observers, checkpoints)) return std::nullopt;
    checkpoints.resume_from = nullptr;
    end_stage(std::move(search));
  } while (choose_next_stage());
  best_->refuse_negative_rates();
  return result();
}

std::unique_ptr<LocalSearch> MultiStart::new_search() const {
  return std::make_unique<LocalSearch>(problem_, paths_, options_.seed, stage_, pool_);
}

std::unique_ptr<LocalSearch> MultiStart::begin_stage() {
  if (stage_ == points_.size()) return std::move(best_);
  std::unique_ptr<LocalSearch> search = new_search();
  search->start_at(is_refining() ? outcomes_[start_].end : points_[start_], work_ / 32);
  return search;
}

bool MultiStart::run_stage(LocalSearch& search, const FitObservers& observers,
                           const Checkpoints& checkpoints) {
  const auto report = [&](const Progress& progress) {
    return !observers.on_progress ||
           observers.on_progress(fmt::format(
               "{}start {}/{}: update {}, with {} sweeps of {} firings",
               is_refining() ? "refining " : "", start_ + 1, points_.size(), progress.updates + 1,
               with_commas(kChains * search.objective().sweeps_per_update()),
               with_commas(search.firings())));
  };
  return search.minimize(is_refining() ? fine_goal(work_, options_.precision) : rough_goal(work_),
                         {.on_progress = report}, checkpoints, Archive::part(kStateName, *this));
}

void MultiStart::end_stage(std::unique_ptr<LocalSearch> search) {
  Outcome& outcome = outcomes_[start_];
  const std::vector<VectorXd>& trace = search->objective().trace();
  outcome.trace.insert(outcome.trace.end(), trace.begin(), trace.end());
  outcome.refined = is_refining();
  if (!outcome.refined) outcome.end = search->weights();
  ++stage_;
  if (best_) {
    // Whether a search settled counts for nothing here: one on a plateau settles soonest. A rough
    // end must win clearly, so that equally likely rates stay near the network's own.
    const Measured gain = best_->compare(search->weights(), work_ / 16).gain;
    if (!((outcome.refined ? gain.value : sure_gain(gain)) > 0)) return;
  }
  best_ = std::move(search);
  best_start_ = start_;
}

bool MultiStart::choose_next_stage() {
  if (stage_ <= points_.size()) {
    start_ = is_refining() ? best_start_ : stage_;
    return true;
  }
  double most = 0;
  for (std::size_t i = 0; i < outcomes_.size(); ++i) {
    Outcome& outcome = outcomes_[i];
    outcome.with_best = best_->compare(outcome.end, work_ / 16);
    if (outcome.refined || !(sure_gain(outcome.with_best.gain) > most)) continue;
    most = sure_gain(outcome.with_best.gain);
    start_ = i;
  }
  return most > 0 && stage_ < points_.size() + kMostRefinements;
}

Fit MultiStart::result() const {
  const Estimate& estimate = best_->objective().estimate();
  Fit fit = {.best_start = best_start_,
             .converged = best_->objective().reached_goal(),
             .firings = best_->firings(),
             .network = problem_.given};
  for (Index i = 0; i < problem_.size(); ++i) {
    const std::size_t slot = problem_.parameters[i];
    const double rate = fit.network.values[slot] = std::exp(best_->weights()[i]);
    fit.rates.push_back({fit.network.names[slot], rate, rate * estimate.standard_errors[i],
                         rate * estimate.monte_carlo_errors[i]});
  }
  for (const Outcome& outcome : outcomes_) {
    Start& start = fit.starts.emplace_back(Start{.rates = rates_at(outcome.end),
                                                 .shortfall = -outcome.with_best.gain.value,
                                                 .shortfall_error = outcome.with_best.gain.error,
                                                 .verdict = verdict_of(outcome.with_best)});
    for (const VectorXd& weights : outcome.trace) start.trace.push_back(rates_at(weights));
    fit.converged &= start.verdict != Start::Verdict::kMoreLikely;
  }
  state_findings(estimate, fit);
  return fit;
}

void MultiStart::transfer(Archive& archive) {
  archive(stage_, start_, best_start_);
  archive.require(stage_ < points_.size() + kMostRefinements &&
                  std::max(start_, best_start_) < points_.size() &&
                  (is_refining() || start_ == stage_));
  for (std::size_t i = 0; i < std::min(stage_, points_.size()); ++i) {
    Outcome& outcome = outcomes_[i];
    archive(outcome.end, outcome.refined);
    archive.list(outcome.trace, outcome.end, [&](VectorXd& weights) { archive(weights); });
    archive.require(!outcome.trace.empty());
  }
  // In these two stages there is no search but the running one.
  if (stage_ == 0 || stage_ == points_.size()) return;
  if (!best_) best_ = new_search();
  best_->transfer(archive);
  archive.require(!best_->objective().trace().empty());
}

}  // namespace schuss::kinetics
