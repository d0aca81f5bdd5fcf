// SGDClassifier and SGDRegressor. Under one of scikit-learn's schedules they make its updates. By
// default they reach the same optimum by a shorter way: conditioned features, a rate found by
// trials, and runs of growing length whose gain falls to zero. A classifier of words or the like
// takes the dual method, which is shorter still.
#include <algorithm>
#include <cmath>

#include "schuss/base/limits.h"
#include "schuss/models/linear/dual_objective.h"
#include "schuss/models/linear/family.h"
#include "schuss/models/linear/linear_model.h"
#include "schuss/models/row_reader.h"
#include "schuss/optim/sample.h"
#include "schuss/sklearn/conditioning.h"
#include "schuss/sklearn/recipe.h"

namespace schuss::estimator {
namespace {

constexpr std::size_t kLeastPass = 2048;  // Rows. Small data takes several epochs for one pass.
constexpr std::uint64_t kUsualDualEpochs = 5;

// A general power would cost as much as a short row's update.
double inverse_power(double t, double power) {
  if (power == 0.5) return 1 / std::sqrt(t);
  return power == 0.25 ? 1 / std::sqrt(std::sqrt(t)) : std::pow(t, -power);
}

// scikit-learn's gain, after `before` earlier updates.
void set_schedule(const Job& job, std::uint64_t before, TrainerOptions& trainer) {
  const Options& options = job.options;
  const bool from_frame = !job.learnt.trained.preprocessor.layout().fields.empty();
  if (std::holds_alternative<SparseMatrix>(job.examples.features) && !from_frame) {
    trainer.bias_rate = 0.01;
  }
  trainer.schedule = "constant";
  if (options.gain == "invscaling") {
    trainer.gain_factor = [before, power = options.power](std::uint64_t update) {
      return inverse_power(static_cast<double>(before + update + 1), power);
    };
  } else if (options.gain == "optimal") {  // 1 / (alpha (t + t0)), from a rate of alpha^(-1/4).
    trainer.gain_factor = [before, decay = std::pow(*trainer.lr, -3)](std::uint64_t update) {
      return 1 / (1 + decay * static_cast<double>(before + update));
    };
  }
}

void keep_rates(Job& job, const TrainerOptions& used) {
  job.learnt.found_rates = {*used.lr / static_cast<double>(used.batch_size.value_or(1)),
                            used.bias_rate.value_or(1)};
}

// The options, with the penalty in the units of the conditioning.
Method conditioned_method(const Job& job) {
  Method method = {job.options.trainer};
  const Scaling& scaling = job.learnt.conditioning;
  const Penalty penalty = method.trainer.penalty();
  const bool even = is_even(scaling) || (penalty.l2 == 0 && penalty.l1 == 0);
  const double scale = !even ? 0 : scaling.scale.empty() ? 1 : scaling.scale[0];
  method.trainer.l2 = penalty.l2 * scale * scale;
  method.trainer.l1 = penalty.l1 * scale;
  if (even) return method;

  UnevenPenalty::Part part = {0};
  for (const double own : weight_scales(scaling, job.model().layout().tensors()[0])) {
    part.l2.push_back(static_cast<float>(penalty.l2 * own * own));
    if (penalty.l1 > 0) part.l1.push_back(static_cast<float>(penalty.l1 * own));
  }
  method.uneven = std::make_shared<UnevenPenalty>(UnevenPenalty{{std::move(part)}});
  if (penalty.l1 > 0) {
    method.trainer.rule = [uneven = method.uneven](const Layout&) { return uneven->l1_rule(); };
  }
  return method;
}

// An uneven penalty costs a pass over the weights at each update, which a batch shares out.
std::uint64_t batch_for_uneven_penalty(const Job& job) {
  const RowReader reader(job.examples);
  const double sparsity = static_cast<double>(reader.columns()) / (reader.profile().non_zeros + 1);
  return std::max(std::clamp<std::size_t>(job.rows.size() / 512, 4, 32),
                  std::min(static_cast<std::size_t>(sparsity / 8), job.rows.size() / 64));
}

// The objective on a sample that stays the same, so that its noise cancels from differences.
class Judge {
 public:
  Judge(Job& job, const Method& method)
      : job_(job),
        penalty_(method.trainer.penalty()),
        relay_(job.model().objective(job.examples, job.pool), method.uneven) {
    Random random(job.options.trainer.seed, Purpose::kHoldOut);
    sample_ =
        sample_of(job.rows, std::clamp<std::size_t>(job.rows.size() / 64, 1024, 16384), random);
  }

  double operator()(std::size_t most_rows = limits::kRows) {
    return relay_.objective().loss(job_.weights(), Batch{sample_}.part(0, most_rows)) +
           penalty_.value(job_.model().layout(), job_.weights());
  }

 private:
  Job& job_;
  Penalty penalty_;
  Relay relay_;
  std::vector<RowIndex> sample_;
};

// With many rows for each weight, one pass is as good as any number. With few, each weight needs
// more visits. L2 leaves no more than |x|^2 / l2 directions that matter.
std::uint64_t likely_epochs(const Job& job, const Method& method) {
  const RowReader reader(job.examples);
  const double l2 = std::max(method.trainer.penalty().l2, 1e-30);
  const double directions = std::min<double>(reader.columns(), reader.profile().squared_norm / l2);
  const double most = job.examples.classes.empty() ? 12 : 8;  // Accuracy settles before the loss.
  const double passes = 16 * std::sqrt(directions / static_cast<double>(job.rows.size()));
  return std::max<std::uint64_t>(std::lround(std::min(passes, most)),
                                 divide_up(2 * kLeastPass, job.rows.size()));
}

// Rows of rare features seldom share a weight, so two copies of the weights at twice the rate learn
// as much from an epoch as one does. That is worth a second core from a millisecond on.
void share_between_cores(const Job& job, std::uint64_t epochs, Method& method) {
  constexpr double kRowCost = 20;  // In weights touched, as is the next.
  constexpr double kLeastWork = 1e6;
  const RowReader reader(job.examples);
  if (method.uneven || !has_rare_features(reader)) return;
  const double non_zeros = reader.profile().non_zeros;
  if (static_cast<double>(epochs * job.rows.size()) * (kRowCost + non_zeros) < kLeastWork) return;
  method.trainer.merge_every = linear::merge_interval(reader.columns(), non_zeros);
}

// What the tolerance is a share of, from the objective at the start and now. A regressor starts at
// the mean, so this makes the tolerance one of R^2. A classifier's start says little: with many
// classes, or a rare one, the biases alone remove most of it. Yet a few rows are soon told apart,
// and a loss near zero on them is not worth refining.
double yardstick(const Job& job, double start, double now) {
  const double least = std::clamp(256 / static_cast<double>(job.rows.size()), 1.0 / 64, 1.0);
  return job.examples.classes.empty() ? start : std::clamp(2 * now, least * start, start);
}

// Each run is four times as long as the one before, and the second has the likely length. It ends
// when the next, gaining a quarter as much as the last did, would gain less than the tolerance an
// epoch.
void anneal(Job& job, Method method) {
  std::uint64_t epochs = likely_epochs(job, method);
  share_between_cores(job, epochs, method);
  TrainerOptions& trainer = method.trainer = recommend(job, method.trainer).trainer;
  const auto run = [&](std::uint64_t length) {
    trainer.epochs = length;
    trainer = job.descend(method).options;
    ++trainer.seed;
    keep_rates(job, trainer);
  };
  std::uint64_t left = *job.options.trainer.epochs;
  if (!job.options.tolerance || left < 2 * epochs) {
    run(left);
    job.learnt.out_of_epochs &= left < epochs;
    return;
  }
  Judge judge(job, method);
  const double start = judge(256);

  const std::uint64_t first = std::max<std::uint64_t>((epochs + 1) / 4, 1);
  std::vector<RowIndex> all = job.rows;
  if (epochs < 4) {
    Random random(trainer.seed, Purpose::kSubset);
    job.rows.resize(all.size() * epochs / 4);
    for (std::size_t i = 0; i < job.rows.size(); ++i) {  // One from each run, so they still rise.
      const Share share(all.size(), job.rows.size(), i);
      job.rows[i] = all[share.first + random.below(share.count)];
    }
  }
  run(first);
  job.rows = std::move(all);
  left -= first;
  if (epochs > 2) *trainer.lr *= 2;  // A longer run has the time to settle from a higher rate.

  for (double value = judge(); !job.stopped_by_caller; epochs *= 4) {
    const Buffer<float> before(job.weights());
    epochs = left < 2 * epochs ? left : epochs;
    run(epochs);
    left -= epochs;
    const double gain = value - judge();
    value -= gain;
    const double least =
        16 * *job.options.tolerance * yardstick(job, start, value) * static_cast<double>(epochs);
    if (gain < -least) std::ranges::copy(before, job.weights().begin());
    job.learnt.out_of_epochs = gain > least;
    if (left == 0 || gain <= least) return;
  }
}

// The dual method needs weights that are a sum of the rows, which L1 or a warm start rules out, and
// memory for each row's slopes.
bool suits_dual(const Job& job, const Method& method) {
  const Penalty penalty = method.trainer.penalty();
  const RowReader reader(job.examples);
  return !job.examples.classes.empty() && penalty.l2 > 0 && penalty.l1 == 0 &&
         *job.options.trainer.epochs >= kUsualDualEpochs && has_rare_features(reader) &&
         static_cast<double>(job.model().outputs()) <= 4 * reader.profile().non_zeros &&
         std::ranges::count(job.learnt.trained.weights, 0.0F) ==
             std::ssize(job.learnt.trained.weights);
}

// The gain stays as it is until the loss has nearly settled, and then falls to zero. Near the
// optimum the objective's excess is as the square of the loss's change, hence the root.
void ascend_dual(Job& job, Method method) {
  const linear::Loss& loss = dynamic_cast<const linear::LinearModel&>(job.model()).loss_function();
  share_between_cores(job, kUsualDualEpochs, method);
  TrainerOptions& trainer = method.trainer = recommend(job, method.trainer).trainer;
  const auto copies = static_cast<double>(*trainer.batch_size);
  const auto rows = static_cast<double>(job.rows.size());
  method.dual = linear::make_dual_objective(job.model().layout(), loss, job.examples,
                                            copies / (*trainer.l2 * rows));
  const bool logistic = loss.kind == linear::LossKind::kLogistic;
  if (logistic && !job.options.model.no_bias) {
    const Tensor& biases = job.model().layout().tensors()[1];
    linear::start_at_odds(loss, job.examples, job.rows,
                          job.weights().subspan(biases.offset, biases.size()));
  }
  const linear::DualGains gains = linear::dual_gains(loss, job.examples, job.rows, *trainer.l2);
  trainer.lr = copies * gains.weights;
  trainer.bias_rate = gains.biases / gains.weights;
  trainer.schedule = "constant";
  // The logistic loss is smooth, and leaves less noise to take out.
  const std::uint64_t falling_epochs = logistic ? 1 : 2;
  std::uint64_t last_epoch = *trainer.epochs;
  const double updates = std::ceil(rows / copies);
  const double fall = 1 / (updates * static_cast<double>(falling_epochs));
  trainer.gain_factor = [&](std::uint64_t update) {
    return std::min(
        (static_cast<double>(last_epoch) * updates - static_cast<double>(update)) * fall, 1.0);
  };

  const double least_change = 5 * std::sqrt(job.options.tolerance.value_or(0));
  std::vector<double> losses;
  const auto stop = [&](const Epoch& epoch, std::span<const float> weights) {
    losses.push_back(epoch.loss - trainer.penalty().value(job.model().layout(), weights));
    const std::uint64_t done = losses.size();
    const bool settled =
        done > 1 && std::abs(losses[done - 2] - losses.back()) < least_change * losses[0];
    if (settled) last_epoch = std::min(last_epoch, done + falling_epochs);
    return done == last_epoch && (settled || done < *trainer.epochs);
  };
  keep_rates(job, job.descend(method, stop).options);
}

class LinearRecipe final : public Recipe {
 public:
  ModelOptions model_options(const Job& job) const override {
    ModelOptions model = job.options.model;
    model.start_at_mean = job.options.search;
    return model;
  }

  void condition(Job& job) const override {
    if (job.options.search) job.condition(job.options.trainer.penalty().l2);
  }

  void fit(Job& job) const override {
    const Options& options = job.options;
    job.learnt.trained.penalty = options.trainer.penalty();
    Method method = conditioned_method(job);
    TrainerOptions& trainer = method.trainer;
    if (method.uneven) trainer.batch_size = batch_for_uneven_penalty(job);
    if (options.search) trainer.lr.reset();
    if (options.search && !options.stalls) {
      return suits_dual(job, method) ? ascend_dual(job, method) : anneal(job, method);
    }

    if (options.average_after) {
      trainer.average_from = (static_cast<double>(*options.average_after) - 0.5) /
                             static_cast<double>(job.rows.size());
    }
    double level = 1;
    if (!options.search) {
      set_schedule(job, 0, trainer);
    } else {  // The gain halves over the first pass.
      trainer.bias_rate = recommend(job, trainer).trainer.bias_rate;
      trainer.schedule = "constant";
      const double pass =
          divide_up(std::max(job.rows.size(), kLeastPass), trainer.batch_size.value_or(1));
      trainer.gain_factor = [pass](std::uint64_t update) { return pass / (pass + update); };
    }
    const bool adaptive = options.gain == "adaptive";
    if (adaptive) trainer.gain_factor = [&level](std::uint64_t /*update*/) { return level; };
    Plateau plateau(options);
    const TrainerSummary summary = job.descend(method, [&](const Epoch& epoch, auto /*weights*/) {
      if (!plateau.reached(epoch)) return false;
      if (!adaptive || level * *trainer.lr <= 1e-6) return true;
      level /= 5;
      return false;
    });
    if (options.search) keep_rates(job, summary.options);
  }

  // A first part says too little about the rest to condition by, or to try rates on.
  Method endless_method(const Job& job) const override {
    Method method = conditioned_method(job);
    TrainerOptions& trainer = method.trainer;
    const std::uint64_t before = job.learnt.parts_from;
    trainer.lr_is_suggestion = job.options.search;
    if (job.options.search && job.learnt.found_rates.weights > 0) {
      trainer.lr = job.learnt.found_rates.weights;
      trainer.bias_rate = job.learnt.found_rates.biases_share;
      trainer.gain_factor = [before](std::uint64_t update) {
        return inverse_power(1 + static_cast<double>(before + update) / 256, 0.5);
      };
    } else {
      set_schedule(job, before, trainer);
    }
    if (job.options.average_after) trainer.average_from = 0;
    return method;
  }

  bool records_parts() const override { return false; }
};

}  // namespace

const Recipe& linear_recipe() {
  static const LinearRecipe recipe;
  return recipe;
}

}  // namespace schuss::estimator
