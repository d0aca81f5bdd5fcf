#include "schuss/train/rate_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "schuss/optim/sample.h"
#include "schuss/optim/sparse_objective.h"
#include "schuss/train/optimizers.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

constexpr std::size_t kLargestTrialBatch = 512;
constexpr std::size_t kLeastTrialUpdates = 24;
constexpr double kFirstRate = 0.25;
constexpr int kMostMoves = 60;  // Each is a factor of 4, so this spans single precision.

// A full batch has no noise, and second-order SGD lowers its own rate.
bool needs_no_schedule(const TrainerOptions& options) {
  return options.batch_size == kFullBatch ||
         (options.optimizer == "second-order" && !options.beta2);
}

// A trial flatters a high rate: it is short, and is judged on the rows it saw. A run whose rate
// does not fall to zero, as the trial's does, also keeps its noise to the end.
double margin_for(const Objective& objective, const TrainerOptions& options) {
  if (needs_no_schedule(options)) return 0.5;
  const auto* sparse = dynamic_cast<const SparseObjective*>(&objective);
  const double tolerance = sparse != nullptr ? sparse->rate_tolerance() : 1;
  const bool anneals = named_schedule(options.schedule.value_or("constant")).depends_on_length();
  // The mean of several copies has less noise than one, and fewer updates.
  return (anneals ? 0.25 : 0.125) * std::max(tolerance, options.merge_every ? 2.0 : 1.0);
}

// L2 alone shrinks any error by exp(-l2 * the sum of the rates). Once that is small, a higher rate
// adds only noise, which a short trial cannot see. Biases have no L2, so only a weak one counts.
double highest_useful_rate(TrainerOptions options, std::size_t rows) {
  constexpr double kEnoughShrinking = 4;
  constexpr double kStrongestL2 = 1e-3;
  constexpr std::uint64_t kPoints = 64;
  options.lr = 1;
  options.gain_factor = nullptr;
  Plan plan(options, rows);
  Schedule& schedule = plan.schedule;
  if (!schedule.cycle_ends.empty()) schedule.updates = schedule.cycle_ends.front();
  if (options.optimizer != "sgd" || plan.penalty.l2 == 0 || !plan.penalty.scales.empty() ||
      plan.updates_per_epoch == 1 || !schedule.depends_on_length() || schedule.updates < kPoints) {
    return std::numeric_limits<double>::infinity();
  }
  double rates = 0;
  for (std::uint64_t i = 0; i < kPoints; ++i) {
    rates += schedule.rate_at(schedule.updates / kPoints * i + schedule.updates / kPoints / 2);
  }
  rates *= static_cast<double>(schedule.updates) / kPoints;
  return std::exp2(
      std::round(std::log2(kEnoughShrinking / std::min(plan.penalty.l2, kStrongestL2) / rates)));
}

}  // namespace

RateSearch::RateSearch(Objective& objective, std::span<const float> start,
                       std::span<const RowIndex> rows, const TrainerOptions& options,
                       ThreadPool& pool, std::size_t all_rows, std::size_t replicas)
    : objective_(objective),
      start_(start),
      pool_(pool),
      margin_(margin_for(objective, options) * std::sqrt(replicas)),  // Their mean has less noise.
      ceiling_(highest_useful_rate(options, divide_up(std::max(all_rows, rows.size()), replicas))) {
  // Later cycles, if they last for epochs, have the time to settle from a higher rate.
  if (options.schedule == "restarts" && options.period > 0.5 &&
      2 * *options.period <= static_cast<double>(options.epochs.value_or(1)))
    boost_ = 2;
  // A copy of the weights steps on one row at a time.
  const std::size_t batch = options.merge_every
                                ? 1
                                : std::min<std::uint64_t>({options.batch_size.value_or(1),
                                                           kLargestTrialBatch, rows.size()});
  // A small share of a long run, and never more than Bottou's thousand examples.
  const std::size_t wanted = std::clamp<std::size_t>(rows.size() / 16, 256, 1000);
  const std::size_t batches =
      std::min(std::max<std::size_t>(wanted / batch, 2), rows.size() / batch);
  Random random(options.seed, Purpose::kRateSearch);
  sample_ = sample_of(rows, batches * batch, random);
  trial_options_ = with_optimizer_defaults(
      {.optimizer = starts_as_sgd(*options.optimizer) ? "sgd" : *options.optimizer,
       .momentum = options.momentum,
       .beta2 = options.beta2,
       // Under a constant rate, the noise of the last few steps would decide the trial.
       .schedule = needs_no_schedule(options) ? "constant" : "linear",
       .batch_size = batch,
       .l2 = options.l2,
       .l1 = options.l1,
       .clip = options.clip,
       .no_shuffle = true,
       .seed = options.seed,
       .epochs = divide_up(kLeastTrialUpdates, batches)});
  trial_options_.bias_rate = options.bias_rate;
  trial_options_.rule = options.rule;
  trial_options_.penalty_scales = options.penalty_scales;
  start_value_ = value(start, objective);
  const auto* sparse = dynamic_cast<const SparseObjective*>(&objective);
  if (sparse != nullptr && pool.threads() > 1 && !options.rule) twin_ = sparse->twin();
}

double RateSearch::find() {
  double rate = kFirstRate;
  double best = outcome(rate, rate / 4);
  // Moves while that helps. Rates far too high are all bad, in no order, so it walks through those.
  const auto walk = [&](double factor, int moves) {
    const double from = rate;
    for (int move = 0; move < moves; ++move) {
      const bool too_high = !(best <= start_value_ + 0.05 * std::abs(start_value_));
      if (too_high && factor > 1) break;
      const double next =
          outcome(rate * factor, moves > 1 ? rate * factor * factor : rate / factor);
      if (!too_high && !(next < best)) break;
      rate *= factor;
      best = next;
    }
    return rate != from;
  };
  if (!walk(0.25, kMostMoves)) walk(4, kMostMoves);
  if (!walk(0.5, 1)) walk(2, 1);
  return std::min(rate * margin_, ceiling_) * boost_;
}

bool RateSearch::went_astray(std::span<const float> weights) {
  return start_value_ > 0 && !(value(weights, objective_) <= 4 * start_value_);
}

// A spare thread tries the rate that may be wanted next, which changes nothing but the wait.
double RateSearch::outcome(double rate, double likely_next) {
  if (outcomes_.contains(rate)) return outcomes_[rate];
  if (!twin_ || outcomes_.contains(likely_next)) {
    return outcomes_[rate] = trial(rate, objective_, pool_);
  }
  std::array<double, 2> found = {};
  pool_.run(found.size(), [&](std::size_t i, int /*thread*/) {
    ThreadPool alone(1);
    found[i] = i == 0 ? trial(rate, objective_, alone) : trial(likely_next, *twin_, alone);
  });
  outcomes_[likely_next] = found[1];
  return outcomes_[rate] = found[0];
}

double RateSearch::trial(double rate, Objective& objective, ThreadPool& pool) const {
  TrainerOptions options = trial_options_;
  options.lr = rate;
  const std::uint64_t epochs = *options.epochs;
  const StateSnapshot snapshot(objective);
  Trainer trainer(objective, start_, sample_, std::move(options), pool, {.keep_history = false});
  bool finite = true;
  for (std::uint64_t epoch = 0; finite && epoch < epochs; ++epoch) finite = !trainer.take_steps();
  snapshot.restore();
  return finite ? value(trainer.last_weights(), objective)
                : std::numeric_limits<double>::infinity();
}

double RateSearch::value(std::span<const float> weights, Objective& objective) const {
  return objective_value(objective, weights, {sample_, trial_options_.seed},
                         trial_options_.penalty());
}

}  // namespace schuss
