#include "schuss/kinetics/fit/filter_search.h"

#include "schuss/base/text.h"
#include "schuss/kinetics/fit/misfit.h"
#include "schuss/kinetics/fit/ridge.h"
#include "schuss/kinetics/fit/swarms.h"
#include "schuss/optim/spectrum.h"
#include "schuss/train/checkpoint.h"

namespace schuss::kinetics {
namespace {

constexpr double kUsualFilterWork = 1e10;  // In Likelihood::work.
constexpr double kFirstTolerance = 0.12;
constexpr double kFinalError = 0.08;  // Of the log-likelihood.
constexpr std::size_t kMostRefinedEnds = 3;
constexpr std::size_t kMostStages = 7;
constexpr const char* kSearchName = "search";

// With several weak directions, ends far apart may lead to peaks that differ by little.
bool is_plateau(const Answer& answer) {
  return (Spectrum(answer.estimate.information).values.array() < kWeakInformation).count() > 1;
}

}  // namespace

FilterSearch::FilterSearch(Likelihood& likelihood, const FitOptions& options, ThreadPool& pool)
    : likelihood_(likelihood),
      options_(options),
      pool_(pool),
      work_(kUsualFilterWork * options.effort),
      best_{likelihood.parameters().given(), Estimate(likelihood.parameters().size()), true} {
  likelihood.tolerance = options.leap.value_or(kFirstTolerance);
  if (best_.weights.size() == 0) return;
  best_.intervals.setZero(2, std::ssize(likelihood.parameters().results()));
  outcomes_.assign(options.starts, {{best_.weights}, best_.weights});
  end_values_.resize(options.starts);
}

std::optional<Fit> FilterSearch::run(const FitObservers& observers, Checkpoints checkpoints) {
  if (outcomes_.empty()) {
    likelihood_.tolerance = options_.leap.value_or(kFirstTolerance / 4);
    best_.likelihood = measure_or_refuse(best_.weights, kFinalError / 2);
    best_.particles = 1024;
    return fit_of(likelihood_, best_, {}, 0);
  }
  if (checkpoints.resume_from != nullptr) {
    State state;
    state.add_encoded(Archive::part(kSearchName, *this));
    restore_checkpoint(*checkpoints.resume_from, state);
  }
  do {
    if (!(stage_ == 0 ? search_roughly(observers, checkpoints) : refine(observers, checkpoints))) {
      return std::nullopt;
    }
    checkpoints.resume_from = nullptr;
    ++stage_;
  } while (ridge_leads_higher() || choose_next_start() || leaps_were_too_long());

  if (const std::optional<std::uint32_t> r = best_.likelihood.invalid) {
    const Network& network = likelihood_.parameters().network();
    throw Error(
        "{}: at the fitted values, the rate of {} is negative or no number on some paths; a rate "
        "must be 0 or more, so write max(0, ...) if it should stop there",
        network.source, quote(network.reactions[*r].name));
  }
  compare_with_given(likelihood_, best_, work_ / 50);
  if (best_.converged) look_along_weak_directions(likelihood_, best_, work_ / 50);
  const std::vector<std::string> misfits = misfit_findings(likelihood_, best_.weights);
  best_.findings.insert(best_.findings.end(), misfits.begin(), misfits.end());
  return fit_of(likelihood_, best_, outcomes_, best_start_);
}

bool FilterSearch::search_roughly(const FitObservers& observers, const Checkpoints& checkpoints) {
  // The trainer puts a resumed search back where it was.
  const std::vector<VectorXd> starts = checkpoints.resume_from != nullptr
                                           ? std::vector(outcomes_.size(), best_.weights)
                                           : promising_starts(likelihood_, outcomes_.size());
  Swarms swarms(likelihood_, starts, options_.effort);
  VectorXd means = swarms.means();
  if (!swarms.run(means, pool_, observers.on_progress, checkpoints,
                  Archive::part(kSearchName, *this))) {
    return false;
  }
  roughness_ = swarms.deviation();
  double highest = -HUGE_VAL;
  start_ = swarms.best();
  likelihood_.adapt_to(swarms.traces()[start_].back());
  for (std::size_t k = 0; k < outcomes_.size(); ++k) {
    const std::size_t i = (swarms.best() + k) % outcomes_.size();
    outcomes_[i] = {swarms.traces()[i], swarms.traces()[i].back()};
    end_values_[i] =
        likelihood_.measure(outcomes_[i].end, 0.4, work_ / 200, highest - 1).log_likelihood;
    if (!(end_values_[i].value > highest)) continue;
    highest = end_values_[i].value;
    start_ = i;
  }
  if (std::isinf(highest)) measure_or_refuse(outcomes_[start_].end, 1);
  return true;
}

Measurement FilterSearch::measure_or_refuse(const VectorXd& weights, double error) {
  const double most_work = std::max(work_, kUsualFilterWork);
  Measurement measured = likelihood_.measure(weights, error, most_work / 10);
  // More work mends a miss seldom, and a vast error never.
  if (const double found = measured.log_likelihood.error; found > 2 * error && found < 1.5) {
    measured = likelihood_.measure(weights, 1.5 * error, most_work / 2);
  }
  if (measured.miss == nullptr) return measured;
  const Network& network = likelihood_.parameters().network();
  const Observation& row = *measured.miss;
  const bool is_first = std::ranges::any_of(likelihood_.data().trajectories, [&](const auto& each) {
    return &row == each.observations.data();
  });
  throw Error("{}: no simulated run of {} gave {}{}", likelihood_.data().source, network.source,
              describe_row(network, row),
              is_first
                  ? ". That row is at the start, before any firing; check the starting counts, "
                    "or give an earlier --start-time"
              : weights.size() == 0
                  ? ""
                  : ", even at the likeliest parameters found. Check that row and the starting "
                    "counts, or allow more noise");
}

bool FilterSearch::refine(const FitObservers& observers, const Checkpoints& checkpoints) {
  Outcome& outcome = outcomes_[start_];
  const bool is_again = outcome.refined;
  VectorXd weights = is_again ? best_.weights : outcome.end;
  Refinement search(likelihood_, {options_.precision, kUsualFilterWork / 16, work_ / 2, 4 * work_});
  search.start_at(weights, 1.5 * roughness_);
  if (!search.run(weights, pool_, observers.on_progress, checkpoints,
                  Archive::part(kSearchName, *this))) {
    return false;
  }
  outcome.refined = true;
  outcome.trace.insert(outcome.trace.end(), search.trace().begin(), search.trace().end());
  Answer answer = {search.estimate().maximum, search.estimate(), search.reached_goal()};
  answer.intervals = search.intervals();
  answer.particles = search.particles();
  const double error = (is_plateau(answer) ? 0.5 : 1.5) * kFinalError;
  answer.likelihood = stage_ == 1 || is_again
                          ? measure_or_refuse(answer.weights, error)
                          : likelihood_.measure(answer.weights, error, work_ / 3);
  const Measured gain = answer.likelihood.log_likelihood - best_.likelihood.log_likelihood;
  if (stage_ == 1 || is_again || gain.value > gain.error) {
    higher_ = follow_ridge(likelihood_, search, answer, work_ / 2);
    best_ = std::move(answer);
    best_start_ = start_;
  }
  return true;
}

bool FilterSearch::ridge_leads_higher() {
  const std::optional<VectorXd> higher = std::exchange(higher_, std::nullopt);
  if (!higher) return false;
  if (stage_ >= kMostStages) return best_.converged = false;
  best_.weights = *higher;
  start_ = best_start_;
  return true;
}

// A rough end lies somewhat below its own peak, so one that is nearly as likely may lead higher.
bool FilterSearch::choose_next_start() {
  if (stage_ == 1) return true;
  const auto size = static_cast<double>(best_.weights.size());
  double most = -1;
  bool has_one = false;
  for (std::size_t i = 0; i < outcomes_.size(); ++i) {
    Outcome& outcome = outcomes_[i];
    const Measured gain = end_values_[i] - best_.likelihood.log_likelihood;
    const double drop = quadratic_form(best_.estimate.information, outcome.end - best_.weights) / 2;
    bool is_near = drop < 3 + size;
    // Along a flat direction, a dip may lie between them.
    for (Index j = 0; j < best_.weights.size(); ++j) {
      is_near &= std::abs(outcome.end[j] - best_.weights[j]) < 2 ||
                 likelihood_.parameters().is_near_one(j, best_.weights[j]);
    }
    const bool close = i == best_start_ || (is_near && gain.value > -3 - size / 2);
    outcome.with_best = {gain, close && !(sure_gain(gain) > 0.5)};
    if (outcome.refined || outcome.with_best.close || !(gain.value > most)) continue;
    most = gain.value;
    start_ = i;
    has_one = true;
  }
  return has_one && stage_ <= kMostRefinedEnds;
}

bool FilterSearch::leaps_were_too_long() {
  const Measured before = best_.likelihood.log_likelihood;
  const bool is_checked = best_.likelihood.leaped > 0 && !options_.leap;
  if (is_checked) likelihood_.tolerance /= 2;
  best_.likelihood = measure_or_refuse(best_.weights, kFinalError);
  const Measured change = best_.likelihood.log_likelihood - before;
  if (!is_checked || std::abs(change.value) < 0.2 + 2 * change.error) return false;
  start_ = best_start_;
  if (stage_ < kMostStages) return true;
  best_.converged = false;
  return false;
}

void FilterSearch::transfer(Archive& archive) {
  likelihood_.transfer(archive);
  Measured& value = best_.likelihood.log_likelihood;
  archive(stage_, start_, best_start_, roughness_, best_.weights, best_.intervals,
          best_.is_on_open_ridge, best_.converged, best_.particles, value.value, value.error,
          best_.likelihood.leaped);
  best_.estimate.transfer(archive);
  archive.require(stage_ <= kMostStages && std::max(start_, best_start_) < outcomes_.size());
  for (std::size_t i = 0; i < outcomes_.size(); ++i) {
    outcomes_[i].transfer(archive);
    archive(end_values_[i].value, end_values_[i].error);
  }
}

}  // namespace schuss::kinetics
