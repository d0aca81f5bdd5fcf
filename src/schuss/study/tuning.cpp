#include "schuss/study/tuning.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>

#include "schuss/base/text.h"
#include "schuss/metrics/choice.h"
#include "schuss/optim/schedule.h"
#include "schuss/study/results/guessing.h"

namespace schuss::study {
namespace {

constexpr double kPilotShare = 0.1;  // Of the budget.
constexpr double kMostEpochs = 1e9;
constexpr double kMostJudgingRows = 10'000;
constexpr std::size_t kMostRateTrials = 20;

// The start of a run, to see its speed and its choices.
TrainResult pilot_run(const Bench& bench, TrainOptions options, double seconds) {
  options.trainer.time_limit = seconds;
  TrainResult result = train(bench.data, options, bench.pool,
                             {.skip_evaluation = true, .on_progress = bench.on_progress});
  if (result.summary.stop_reason == StopReason::kInterrupted) throw Interruption();
  return result;
}

std::uint64_t epochs_for_budget(const Bench& bench, TrainOptions options) {
  const double budget = *options.trainer.time_limit;
  options.trainer.epochs = static_cast<std::uint64_t>(kMostEpochs);
  if (options.trainer.lr) *options.trainer.lr *= 1e-6;  // It must not diverge.
  TrainerSummary pilot = pilot_run(bench, options, kPilotShare * budget).summary;
  while (pilot.history.empty()) {  // The search for a rate took all its time.
    pilot = pilot_run(bench, options, 2 * pilot.progress.seconds).summary;
  }
  const double fitting = examples_within(budget, pilot.history) / bench.data.rows.size();

  // A schedule that ends with the run gets the whole epochs that fit. Any other is left to the
  // clock.
  const bool anneals =
      named_schedule(pilot.options.schedule.value_or("constant")).depends_on_length();
  return static_cast<std::uint64_t>(
      std::clamp(anneals ? 0.95 * fitting : 4 * fitting + 2, 1.0, kMostEpochs));
}

class RateTrials {
 public:
  RateTrials(const Bench& bench, const TrainOptions& options)
      : data_(bench.data),
        bench_{bench.design, bench.source, data_, bench.pool, bench.on_progress},
        options_(options) {
    if (data_.rows.size() < 2) throw Error("--fair needs at least two training rows");
    const double share = std::min(0.2, kMostJudgingRows / static_cast<double>(data_.rows.size()));
    data_.test_rows = Splitter(bench.source.train, options, bench.pool)
                          .hold_out(data_.rows, share, options.trainer.seed);
    data_.test_examples = data_.examples;
    first_rate_ = options.trainer.lr ? *options.trainer.lr
                                     : *pilot_run(bench_, options, 1e-9).options.trainer.lr;
  }

  // The loss leads the way, in steps of four, since it has a slope even where the score is no
  // better than chance. Steps of two then seek the best score.
  double best_rate() {
    try_rate(0);
    climb(2, &Trial::loss);
    const int best = climb(1, &Trial::error);
    // A rate next to one that blows up may itself blow up on other rows, or with another seed.
    const auto higher = trials_.find(best + 1);
    const bool on_edge = higher != trials_.end() && higher->second.loss > 2 * trials_[best].loss;
    return rate(on_edge ? best - 1 : best);
  }

 private:
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  struct Trial {
    double examples_to_target = kNever;
    double loss = kNever;
    double error = kNever;  // Falls as the score improves.
  };

  double rate(int doublings) const {
    return to_number(fmt::format("{:.1e}", std::ldexp(first_rate_, doublings))).value();
  }

  // Until the best rate has a worse one on each side. It takes the lowest among equals, so where
  // all have diverged it goes down.
  int climb(int step, double Trial::*cost) {
    const auto rank = [cost](const auto& entry) {
      return std::tuple(entry.second.examples_to_target, entry.second.*cost, entry.second.loss);
    };
    while (true) {
      const int best = std::min_element(trials_.begin(), trials_.end(), [&](auto& a, auto& b) {
                         return rank(a) < rank(b);
                       })->first;
      if (!try_rate(best - step) && !try_rate(best + step)) return best;
    }
  }

  // Returns false if that rate has been tried, or too many have.
  bool try_rate(int doublings) {
    if (trials_.contains(doublings) || trials_.size() == kMostRateTrials) return false;
    Trial& trial = trials_[doublings];
    options_.trainer.lr = rate(doublings);
    const Run run = trial_run(bench_, options_);
    if (run.diverged() || !std::isfinite(run.curve.back().loss)) return true;
    if (run.at_target) trial.examples_to_target = static_cast<double>(run.at_target->samples_seen);
    trial.loss = run.curve.back().loss;
    trial.error = run.curve.back().score;
    if (const auto& metric = options_.metric;
        (metric && metric != "accuracy") || data_.preprocessor.is_multi_label()) {
      if (!metric || higher_is_better(*metric)) trial.error = -trial.error;
      if (std::isnan(trial.error)) trial.error = kNever;
    } else if (!run.class_counts.empty()) {
      // Accuracies that a guess could reach count as equal, which leaves the choice to the loss.
      const bool tags = data_.preprocessor.task() == Task::kTagging;
      trial.error = -std::max(trial.error, tags ? 0 : guessing_for(run, "accuracy")->bar);
    }
    return true;
  }

  PreparedData data_;
  Bench bench_;
  TrainOptions options_;
  double first_rate_;
  std::map<int, Trial> trials_;  // By doublings of the first rate.
};

}  // namespace

double examples_within(double seconds, std::span<const HistoryPoint> pilot) {
  // The first steps are slow, and follow any search for a rate.
  const HistoryPoint from = pilot.size() > 2 ? pilot[pilot.size() / 2] : HistoryPoint{};
  const double speed = static_cast<double>(pilot.back().samples_seen - from.samples_seen) /
                       std::max(pilot.back().seconds - from.seconds, 1e-9);
  return (seconds - from.seconds) * speed;
}

OptionValues tune(const Bench& bench, TrainOptions options) {
  OptionValues tuned;
  if (has_time_budget(options)) {
    options.trainer.epochs = epochs_for_budget(bench, options);
    tuned["epochs"] = std::to_string(*options.trainer.epochs);
  }
  if (bench.design.fair) tuned["lr"] = fmt::format("{}", RateTrials(bench, options).best_rate());
  return tuned;
}

}  // namespace schuss::study
