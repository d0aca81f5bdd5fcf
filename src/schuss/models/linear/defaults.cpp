#include "schuss/models/linear/defaults.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "schuss/models/linear/linear_model.h"
#include "schuss/models/linear/sdca.h"
#include "schuss/models/preconditioner.h"
#include "schuss/models/row_reader.h"
#include "schuss/models/spec.h"
#include "schuss/optim/sample.h"
#include "schuss/train/trainer.h"

namespace schuss::linear {
namespace {

constexpr std::uint64_t kUsualSdcaEpochs = 5;

// The penalty on the weights that the run sees. None if it differs from weight to weight.
std::optional<Penalty> even_penalty(const Training& training, const TrainerOptions& trainer) {
  const Penalty penalty = trainer.penalty();
  if (!training.problem.preconditioned || (penalty.l2 == 0 && penalty.l1 == 0)) return penalty;
  const std::optional<double> scale = shared_scale(training.examples.scaling);
  if (!scale) return std::nullopt;
  return Penalty{penalty.l2 * *scale * *scale, penalty.l1 * *scale};
}

// A bias is the weight of a feature that is 1 in every row. Beside far smaller ones, such as the
// words of a row of length 1, its noise would set the rate for all. So it learns as if that feature
// had the size of the others. L2 holds the rate down, and the bias then needs more of it.
void recommend_bias_rate(double squared_norm, double non_zeros, double l2,
                         TrainerOptions& trainer) {
  const double share = std::max({squared_norm / std::max(non_zeros, 1.0), 1000 * l2, 0.01});
  if (share < 0.25) suggest(trainer.bias_rate, two_digits(share));
}

class MethodChoice {
 public:
  MethodChoice(const Training& training, TrainerOptions& trainer)
      : training_(training), trainer_(trainer) {}

  void make() {
    const bool named = trainer_.optimizer.has_value();
    const bool textbook = trainer_.is_textbook();
    if (trainer_.tolerance) suggest(trainer_.epochs, 1000U);
    if (trainer_.tolerance && !named && !trainer_.lr && sdca_is_quicker())
      trainer_.optimizer = "sdca";
    choose_batch_size();
    suggest_epochs(trainer_, usual_epochs());
    if (trainer_.optimizer == "sdca") return choose_for_sdca();
    if (textbook) return;
    if (!named) recommend_bias_rate(row_.squared_norm, row_.non_zeros, l2_, trainer_);
    if (trainer_.tolerance) choose_for_tolerance();
    choose_optimizer();
  }

 private:
  // SDCA needs weights that are a sum of the rows, and memory for each row's slopes.
  bool sdca_is_quicker() const {
    return training_.loss.has_dual() && rare_features_ && l2_ > 0 && penalty_->l1 == 0 &&
           !training_.problem.has_start && training_.problem.sampled_from == 0 && is_plain() &&
           !trainer_.schedule && !trainer_.sampling && *trainer_.epochs >= kUsualSdcaEpochs &&
           static_cast<double>(training_.loss.classes) <= 4 * row_.non_zeros;
  }

  bool is_plain() const {
    return !trainer_.batch_size && !trainer_.momentum && !trainer_.clip && !trainer_.average_from &&
           !trainer_.average_decay;
  }

  void choose_batch_size() {
    const double sparsity = columns_ / (row_.non_zeros + 1);
    if (!penalty_) {  // It costs a pass over the weights at each update, which a batch shares out.
      suggest(trainer_.batch_size,
              std::max(std::clamp<std::size_t>(rows_ / 512, 4, 32),
                       std::min(static_cast<std::size_t>(sparsity / 8), rows_ / 64)));
    }
    const bool own_method = trainer_.optimizer.value_or("sdca") == "sdca" && !trainer_.lr;
    if (own_method && is_plain() && is_worth_two_cores()) {
      // Rarely enough that merging is a small share of the work.
      suggest(trainer_.merge_every,
              std::bit_ceil(static_cast<std::uint64_t>(std::max(1024.0, 8 * sparsity))));
    }
    suggest(trainer_.batch_size, trainer_.merge_every ? 2U : 1U);
  }

  // Each core steps a copy of the weights. Their number cannot follow the machine, as the result
  // would then too. Rows of rare features seldom share a weight, so two copies at twice the rate
  // learn as much from an epoch as one does, which pays even in a run of a millisecond.
  bool is_worth_two_cores() const {
    const auto rows = static_cast<double>(rows_);
    const auto width = static_cast<double>(training_.loss.width());
    if (rows_ >= 10'000 && rows * (200 + row_.non_zeros * width) >= 1e7) return true;
    const bool sdca = trainer_.optimizer == "sdca";
    const auto epochs = static_cast<double>(sdca ? kUsualSdcaEpochs : likely_epochs());
    return (trainer_.tolerance || sdca) && rare_features_ &&
           epochs * rows * (20 + row_.non_zeros) >= 1e6;
  }

  // Enough passes for a few hundred thousand updates, or a tenth of that on a few rows. Rows of
  // rare features seldom share a weight, so a few visits to each settle its class, and more only
  // widen the margins of the rows that were learnt.
  std::uint64_t usual_epochs() const {
    if (*trainer_.batch_size == kFullBatch) return trainer_.optimizer == "second-order" ? 15 : 200;
    const bool settles_soon = training_.loss.classes > 0 && rare_features_ && !trainer_.l1;
    const std::uint64_t most = std::max<std::uint64_t>(settles_soon ? 10 : 100, 30'000 / rows_);
    return std::clamp<std::uint64_t>(divide_up(300'000, rows_), 5, most);
  }

  // How long a run within a tolerance of 1e-3 tends to be. With many rows for each weight, one pass
  // is as good as any number. With few, each weight needs more visits. L2 leaves no more than
  // |x|^2 / l2 directions that matter.
  std::uint64_t likely_epochs() const {
    constexpr std::size_t kLeastRows = 5120;
    const double directions = std::min(columns_, row_.squared_norm / std::max(l2_, 1e-30));
    const double most = training_.loss.classes > 0 ? 10 : 15;  // Accuracy settles before the loss.
    const double passes = 20 * std::sqrt(directions / static_cast<double>(rows_));
    return std::max<std::uint64_t>(std::lround(std::min(passes, most)),
                                   divide_up(kLeastRows, rows_));
  }

  void choose_for_tolerance() {
    suggest(trainer_.schedule, "restarts");
    // The second cycle is the first that can be the last. A tolerance of 0 takes all the epochs.
    const double first_cycle = trainer_.tolerance > 0 ? static_cast<double>(likely_epochs()) / 4
                                                      : static_cast<double>(*trainer_.epochs);
    if (trainer_.schedule == "restarts") suggest(trainer_.period, first_cycle);
    // A regressor starts at the mean, which makes the tolerance one of R^2. A classifier's start
    // says little, as the biases alone may remove most of it. Yet a few rows are soon told apart,
    // and a loss near zero on them is not worth refining.
    if (training_.loss.classes == 0) return;
    trainer_.tolerance_floor = std::clamp(256 / static_cast<double>(rows_), 1.0 / 64, 1.0);
  }

  void choose_for_sdca() {
    if (!training_.loss.has_dual()) return;  // The optimizer will refuse.
    const DualRates rates = dual_rates(training_.loss, training_.examples, training_.rows, l2_);
    suggest_rate(trainer_, static_cast<double>(*trainer_.batch_size) * rates.weights);
    suggest(trainer_.bias_rate, rates.biases / rates.weights);
    suggest(trainer_.schedule, "cooldown");
    // The logistic loss is smooth, and leaves less noise to take out.
    if (trainer_.schedule == "cooldown")
      suggest(trainer_.period, training_.loss.kind == LossKind::kLogistic ? 1 : 2);
  }

  void choose_optimizer() {
    const bool named = trainer_.optimizer.has_value();
    if (training_.loss.kind == LossKind::kPerceptron) {
      // Its mistakes are the same at any rate, and it is the mean of its weights that settles.
      suggest_rate(trainer_, 1.0);
      if (!named && trainer_.penalty().l1 == 0) {
        suggest(trainer_.schedule, "constant");
        trainer_.optimizer = "asgd";
      }
    }
    // A rate that falls to zero ends as close as averaging does, at half the memory traffic, and
    // keeps L1's zeros. The optimizers of Bottou's paper keep their own schedules when named.
    suggest(trainer_.optimizer, "sgd");
    const bool has_own_schedule = named && (trainer_.optimizer->find("sgd") != std::string::npos ||
                                            trainer_.optimizer == "second-order");
    if (!has_own_schedule && trainer_.batch_size != kFullBatch)
      suggest(trainer_.schedule, "quadratic");
  }

  const Training& training_;
  TrainerOptions& trainer_;
  std::size_t rows_ = training_.problem.row_count(training_.rows);
  double columns_ = static_cast<double>(training_.problem.input.size());
  RowReader reader_{training_.examples};
  RowReader::Profile row_ = reader_.profile();
  bool rare_features_ = has_rare_features(reader_);
  std::optional<Penalty> penalty_ = even_penalty(training_, trainer_);
  double l2_ = penalty_ ? penalty_->l2 : 0;
};

// With this in the penalty, a fit does not depend on the target's unit.
double usual_curvature(const Training& training) {
  if (training.loss.head) return training.loss.head->usual_curvature();
  const double deviation = training.problem.targets.deviation;
  return training.loss.kind == LossKind::kInsensitive && deviation > 0 ? 1 / deviation : 1;
}

// A floor for l2 * rows, where rows have length 1. Rare features, such as words, can fit every
// target with its noise. A classifier's loss fades once a row is right, but a regression's does
// not.
double least_l2(const Training& training) {
  return training.loss.classes == 0 && has_rare_features(RowReader(training.examples)) ? 1 : 0;
}

// How far a step may move its own row's score, for each unit of the loss's slope.
double usual_step(const Loss& loss, double deviation) {
  switch (loss.kind) {
    case LossKind::kLogistic:
      return 8;
    case LossKind::kHinge:
    case LossKind::kPerceptron:
      return 2;
    case LossKind::kSquared:
      return 0.5;
    case LossKind::kSquaredHinge:
    case LossKind::kModifiedHuber:
    case LossKind::kSquaredInsensitive:
      return 0.25;
    case LossKind::kHuber:
      return 0.5 * std::max(1.0, deviation / loss.delta);
    case LossKind::kInsensitive:
      return 0.5 * deviation;
    case LossKind::kOfHead:
      return (loss.head->is_smooth() ? 0.25 : 0.1) / loss.head->usual_curvature();
  }
  return 0;
}

}  // namespace

// `l2` is a factor times |x|^2 / rows, which is one fixed prior on a row's score whether rows have
// length 1 or a thousand standardised columns. `l1` is the factor times the spreads of target and
// feature, so the factor is the correlation with the residual that a feature needs to be kept.
// Values above 1 count as 1, or a single unscaled column would set the penalty for all.
void recommend_penalty(const Training& training, PenaltyFactors factors, TrainerOptions& trainer) {
  // Asking for L1 on a model that has none replaces its penalty.
  const bool wants_l2 = factors.l2 > 0 && !trainer.l2 && !(trainer.l1 > 0 && factors.l1 == 0);
  if (!wants_l2 && (factors.l1 == 0 || trainer.l1)) return;
  const Problem& problem = training.problem;
  Examples penalised = training.examples;
  if (problem.preconditioned) penalised.scaling = {};
  const RowReader::Profile row = RowReader(penalised).profile();
  const double squared_norm = std::min(row.squared_norm, row.non_zeros);
  const double spread = std::sqrt(squared_norm / static_cast<double>(problem.input.size()));
  const auto rows = static_cast<double>(problem.row_count(training.rows));
  const RegressionHead* const head = training.loss.head.get();
  const double curvature = usual_curvature(training);
  const double slope = head != nullptr ? head->usual_slope() : problem.targets.deviation;
  const double strength =
      std::max(factors.l2 * squared_norm, least_l2(training) * std::min(squared_norm, 1.0));
  if (wants_l2) trainer.l2 = two_digits(strength * curvature / rows);
  if (factors.l1 > 0) suggest(trainer.l1, two_digits(factors.l1 * spread * slope));
}

void recommend_method(const Training& training, TrainerOptions& trainer) {
  MethodChoice(training, trainer).make();
}

// With no end to aim for, the rate falls as the root of the rows seen, once there have been a
// quarter as many as features. Where L2 bounds the curvature from below, it falls as 1 / (l2 t).
void recommend_online_method(const Training& training, const StreamProfile& stream,
                             TrainerOptions& trainer) {
  suggest(trainer.optimizer, "sgd");
  suggest(trainer.batch_size, 1U);
  if (trainer.lr) return;
  const double l2 = even_penalty(training, trainer).value_or(Penalty()).l2;
  if (trainer.optimizer == "sgd")
    recommend_bias_rate(stream.squared_norm, stream.non_zeros, l2, trainer);
  const double rate =
      usual_step(training.loss, stream.target_spread > 0 ? stream.target_spread : 1) /
      (stream.weight * (stream.squared_norm + trainer.bias_rate.value_or(1)));
  trainer.lr = rate;
  trainer.lr_is_suggestion = true;
  trainer.gain_factor = [per_feature = 4 / (stream.features + 4),
                         decay = l2 * rate](std::uint64_t update) {
    const auto t = static_cast<double>(update);
    return 1 / (std::sqrt(1 + per_feature * t) + decay * t);
  };
}

// The threshold is a property of the noise, which the targets' own spread overstates wherever the
// features explain much. 1.345 deviations keep 95% of the efficiency under normal errors.
double recommend_huber_delta(const Training& training) {
  constexpr std::size_t kSampleRows = 4096;
  const Examples& examples = training.examples;
  const double spread = robust_moments(examples, training.rows).deviation;
  Random random(0, Purpose::kHoldOut);
  const std::vector<RowIndex> sample = sample_of(training.rows, kSampleRows, random);
  // The errors are on rows that the fit has not seen.
  const std::span<const RowIndex> held = std::span(sample).first(sample.size() / 3);
  const std::span<const RowIndex> fitted = std::span(sample).subspan(held.size());
  if (held.size() < 8) return 1.345 * spread;

  Problem problem = training.problem;
  problem.sampled_from = 0;
  problem.targets = robust_moments(examples, fitted);
  const Loss absolute = {LossKind::kInsensitive};
  const LinearModel model("insensitive", absolute, problem, {.start_at_mean = true});
  TrainerOptions options = {.epochs = std::clamp<std::uint64_t>(20'000 / fitted.size(), 5, 100)};
  recommend_method({problem, examples, fitted, absolute}, options);
  ThreadPool alone(1);
  Buffer<float> weights(model.layout().size());
  model.initialize(weights, examples, fitted, 0, alone);
  minimize(*model.objective(examples, alone), weights, fitted, options, alone,
           {.keep_history = false});

  std::vector<float> scores(held.size());
  model.scorer(weights)->score(examples, held, scores, alone);
  std::vector<double> errors(held.size());
  for (std::size_t i = 0; i < held.size(); ++i) errors[i] = examples.targets[held[i]] - scores[i];
  return 1.345 * std::clamp(robust_moments(std::move(errors)).deviation, 1e-3 * spread, spread);
}

}  // namespace schuss::linear
