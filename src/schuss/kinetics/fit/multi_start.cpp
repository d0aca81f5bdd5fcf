#include "schuss/kinetics/fit/multi_start.h"

#include <limits>

#include "schuss/base/text.h"
#include "schuss/kinetics/fit/exact_search.h"
#include "schuss/kinetics/fit/starts.h"
#include "schuss/optim/spectrum.h"
#include "schuss/train/checkpoint.h"

namespace schuss::kinetics {
namespace {

// In Chains::work, of which a core does some tens of millions a second.
constexpr double kUsualWork = 2e8;
constexpr double kUsualPrecision = 0.0035;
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

}  // namespace

MultiStart::MultiStart(const Problem& problem, const std::vector<Path>& paths,
                       const std::vector<VectorXd>& points, Likelihood& likelihood,
                       const FitOptions& options, ThreadPool& pool)
    : problem_(problem),
      paths_(paths),
      points_(points),
      likelihood_(likelihood),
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
  const Answer answer = checked_answer();
  return fit_of(likelihood_, answer, outcomes_, best_start_);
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
  return search.minimize(is_refining()
                             ? fine_goal(work_, options_.precision.value_or(kUsualPrecision))
                             : rough_goal(work_),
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
    const Measured gain = best_->compare(search->weights(), likelihood_, work_ / 16).gain;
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
    outcome.with_best = best_->compare(outcome.end, likelihood_, work_ / 16);
    if (outcome.refined || !(sure_gain(outcome.with_best.gain) > most)) continue;
    most = sure_gain(outcome.with_best.gain);
    start_ = i;
  }
  return most > 0 && stage_ < points_.size() + kMostRefinements;
}

Answer MultiStart::checked_answer() {
  Answer answer = {best_->weights(), best_->objective().estimate(),
                   best_->objective().reached_goal()};
  const bool weak = Spectrum(answer.estimate.information).values[0] < kWeakInformation;
  const bool is_open = !answer.converged || weak || !answer.estimate.flat.isZero();
  std::optional<MasterEquation> master = MasterEquation::of(problem_, paths_, answer.weights);
  const double most_work = kFilterWorkInUnit * std::max(work_, kUsualWork) / 64;
  if (master) {
    if (is_open) climb_exactly(*master, answer);
    answer.likelihood = {{master->log_likelihood(answer.weights)}};
  } else {
    answer.likelihood = likelihood_.measure(answer.weights, 0.1, 6 * most_work);
    if (is_open && answer.converged) look_along_weak_directions(likelihood_, answer, most_work);
  }
  compare_with_given(likelihood_, answer, most_work);
  return answer;
}

void MultiStart::climb_exactly(MasterEquation& master, Answer& answer) {
  constexpr double kLeastGain = 0.05;
  constexpr std::size_t kFastStartsForEach = 4;
  std::vector<VectorXd> starts =
      fast_starting_points(points_, kFastStartsForEach * (points_.size() - 1), options_.seed);
  starts.insert(starts.end(), points_.begin(), points_.end());
  // A climb that is cut short is of little use, so a low effort does not shorten it.
  const double most_work = std::max(work_, kUsualWork) / 4;
  const ExactPeak peak = highest_exact_peak(master, answer.weights, starts, most_work, pool_);
  const double gain = peak.log_likelihood - master.log_likelihood(answer.weights);
  if (gain < kLeastGain && (answer.converged || !peak.converged)) return;

  Sample sample = exact_sample(master, peak.weights);
  // A rate that has fallen has that much less effect on the paths.
  const VectorXd fall = (peak.weights - answer.weights).cwiseMin(0).array().exp();
  sample.fisher.diagonal() = answer.estimate.fisher.cwiseProduct(fall);
  Evidence evidence(0);
  evidence.add(peak.weights, sample);
  answer = {peak.weights, evidence.estimate(), peak.converged};
  answer.findings.push_back(
      fmt::format("The counts are so few that the exact likelihood finished the fit, {:.2f} "
                  "above where sampling had ended.",
                  std::max(gain, 0.0)));
  for (Outcome& outcome : outcomes_) {
    const double rise = master.log_likelihood(outcome.end) - peak.log_likelihood;
    outcome.with_best = {{rise},
                         (outcome.end - peak.weights).cwiseAbs().maxCoeff() < 1 && rise > -2};
  }
}

void MultiStart::transfer(Archive& archive) {
  archive(stage_, start_, best_start_);
  archive.require(stage_ < points_.size() + kMostRefinements &&
                  std::max(start_, best_start_) < points_.size() &&
                  (is_refining() || start_ == stage_));
  likelihood_.transfer(archive);
  for (std::size_t i = 0; i < std::min(stage_, points_.size()); ++i) outcomes_[i].transfer(archive);
  // In these two stages there is no search but the running one.
  if (stage_ == 0 || stage_ == points_.size()) return;
  if (!best_) best_ = new_search();
  best_->transfer(archive);
  archive.require(!best_->objective().trace().empty());
}

}  // namespace schuss::kinetics
