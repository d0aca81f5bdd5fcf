#include "schuss/train/optimizers.h"

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/optim/first_order.h"
#include "schuss/optim/muon.h"
#include "schuss/optim/second_order.h"
#include "schuss/train/steppers/dense_stepper.h"
#include "schuss/train/steppers/diagonal_stepper.h"
#include "schuss/train/steppers/lazy_stepper.h"
#include "schuss/train/steppers/sdca_stepper.h"

namespace schuss {
namespace {

// The arguments of make_stepper.
struct StepperParts {
  Objective& objective;
  std::span<const float> start;
  const TrainerOptions& options;
  const Plan& plan;
  ThreadPool& pool;

  std::unique_ptr<Stepper> dense(std::unique_ptr<UpdateRule> rule) const {
    return make_dense_stepper(objective, start, std::move(rule), plan, pool);
  }

  // Null if a lazy form has nothing to gain: a full batch touches every weight that matters.
  SparseObjective* sparse() const {
    return plan.updates_per_epoch > 1 ? dynamic_cast<SparseObjective*>(&objective) : nullptr;
  }

  bool is_lazy_sgd() const {
    return sparse() != nullptr && options.momentum == 0 && !options.beta2 && !options.rule &&
           plan.penalty.scales.empty() && !(plan.averaging && plan.penalty.l1 > 0);
  }
};

template <bool kNesterov>
std::unique_ptr<Stepper> sgd_stepper(const StepperParts& parts) {
  if (parts.is_lazy_sgd())
    return make_lazy_stepper(*parts.sparse(), parts.start, parts.plan, parts.pool);
  if (!parts.plan.penalty.scales.empty() && parts.plan.penalty.l1 > 0) {
    return parts.dense(make_sgd_with_cumulative_l1(parts.start.size()));
  }
  return parts.dense(make_sgd(parts.start.size(), *parts.options.momentum, kNesterov));
}

std::unique_ptr<Stepper> sdca_stepper(const StepperParts& parts) {
  const Plan& plan = parts.plan;
  if (!parts.is_lazy_sgd() || plan.penalty.l1 > 0 || plan.clip || plan.averaging ||
      parts.options.sampling || (plan.batch_size > 1 && !plan.merge_every)) {
    throw UsageError(
        "--optimizer sdca needs a linear classifier and single rows; it cannot go with "
        "--l1, --momentum, --clip, --sampling, averaging, or --precondition on unlike features");
  }
  return make_sdca(*parts.sparse(), parts.start, plan, parts.pool);
}

std::unique_ptr<Stepper> sgd_qn_stepper(const StepperParts& parts) {
  return make_sgd_qn(parts.objective, parts.start, parts.plan, parts.pool);
}

std::unique_ptr<Stepper> second_order_stepper(const StepperParts& parts) {
  if (parts.options.batch_size == kFullBatch) return parts.dense(make_newton(parts.objective));
  return parts.dense(
      make_second_order_sgd(parts.objective, *parts.options.lr, parts.options.beta2.value_or(1)));
}

std::unique_ptr<Stepper> adagrad_stepper(const StepperParts& parts) {
  if (!parts.sparse()) return parts.dense(make_adagrad(parts.start.size()));
  return make_lazy_adagrad(*parts.sparse(), parts.start, parts.plan, parts.pool);
}

template <bool kDecoupled>
std::unique_ptr<Stepper> adam_stepper(const StepperParts& parts) {
  return parts.dense(
      make_adam(parts.start.size(), *parts.options.momentum, *parts.options.beta2, kDecoupled));
}

std::unique_ptr<Stepper> muon_stepper(const StepperParts& parts) {
  return parts.dense(
      make_muon(parts.objective.layout(), *parts.options.momentum, *parts.options.beta2));
}

struct Optimizer {
  std::string_view name;
  std::unique_ptr<Stepper> (*make)(const StepperParts& parts);
  std::optional<double> momentum;  // The defaults; unset where the rule has no such setting.
  std::optional<double> beta2;
  bool starts_as_sgd = false;
};

constexpr Optimizer kOptimizers[] = {{"sgd", sgd_stepper<false>, 0},
                                     {"nesterov", sgd_stepper<true>, 0.9},
                                     {"asgd", sgd_stepper<false>, 0, {}, true},
                                     {"sdca", sdca_stepper, 0},
                                     {"sgd-qn", sgd_qn_stepper, {}, {}, true},
                                     {"second-order", second_order_stepper},
                                     {"adagrad", adagrad_stepper},
                                     {"adam", adam_stepper<false>, 0.9, 0.999},
                                     {"adamw", adam_stepper<true>, 0.9, 0.999},
                                     {"muon", muon_stepper, 0.9, 0.95}};

const Optimizer& find_optimizer(std::string_view name) {
  for (const Optimizer& optimizer : kOptimizers) {
    if (optimizer.name == name) return optimizer;
  }
  throw UsageError("there is no optimizer named {}", quote(name));
}

}  // namespace

std::vector<std::string> optimizer_names() {
  std::vector<std::string> names;
  for (const Optimizer& optimizer : kOptimizers) names.emplace_back(optimizer.name);
  return names;
}

TrainerOptions with_optimizer_defaults(TrainerOptions options) {
  const Optimizer& optimizer = find_optimizer(options.optimizer.value_or("sgd"));
  const auto settle = [&](const char* name, auto& field, std::optional<double> fallback) {
    if (field && !fallback) throw UsageError("--optimizer {} has no --{}", optimizer.name, name);
    if (!field) field = fallback;
  };
  const bool full_batch = options.batch_size == kFullBatch;
  const bool second_order = optimizer.name == "second-order";
  if (options.rule && (optimizer.name != "sgd" || options.momentum > 0)) {
    throw UsageError("a rule of your own cannot go with --optimizer or --momentum");
  }
  options.optimizer = optimizer.name;
  settle("momentum", options.momentum, optimizer.momentum);
  if (!second_order || full_batch) settle("beta2", options.beta2, optimizer.beta2);

  if (options.bias_rate && (!optimizer.momentum || optimizer.beta2)) {
    throw UsageError("--optimizer {} has no --bias-rate", optimizer.name);
  }

  if (options.no_shuffle && options.sampling) {
    throw UsageError("--no-shuffle cannot go with --sampling");
  }
  if (options.decay_power) {
    if (!options.schedule) options.schedule = "1/t";
    if (named_schedule(*options.schedule).kind != Schedule::Kind::kInverse) {
      throw UsageError("--schedule {} has no --decay-power", *options.schedule);
    }
  }
  if (options.tolerance && !options.schedule) options.schedule = "restarts";
  if ((options.tolerance || options.period) && !has_period(options)) {
    throw UsageError("--{} needs --schedule restarts or cooldown",
                     options.tolerance ? "tolerance" : "period");
  }
  if (second_order && full_batch && !options.lr) options.lr = 1;
  if (optimizer.name == "sgd" && !options.lr && !options.schedule && !full_batch) {
    options.schedule = "1/t";
  }
  if (optimizer.name == "asgd") {
    if (!options.schedule) options.schedule = "t^-0.75";
    if (!options.average_from) options.average_from = options.epochs.value_or(1) > 1 ? 1 : 0.5;
  }
  return options;
}

bool has_period(const TrainerOptions& options) {
  return options.schedule == "restarts" || options.schedule == "cooldown";
}

bool starts_as_sgd(std::string_view optimizer) { return find_optimizer(optimizer).starts_as_sgd; }

std::unique_ptr<Stepper> make_stepper(Objective& objective, std::span<const float> start,
                                      const TrainerOptions& options, const Plan& plan,
                                      ThreadPool& pool) {
  const StepperParts parts = {objective, start, options, plan, pool};
  if (plan.merge_every &&
      (!parts.is_lazy_sgd() || plan.clip || plan.batch_size > limits::kWeightCopies)) {
    throw UsageError(
        "--merge-every needs a sparse model, sgd or asgd, and a --batch-size of up to {}; it "
        "cannot go with momentum, --clip, or both --l1 and averaging",
        limits::kWeightCopies);
  }
  const bool plain = options.momentum == 0 && !options.beta2;
  if (!plan.penalty.scales.empty() &&
      (!options.momentum || options.optimizer == "adamw" || options.optimizer == "muon" ||
       (plan.penalty.l1 > 0 && !plain))) {
    throw UsageError(
        "on unlike features, --precondition takes --l2 with sgd, asgd, nesterov or adam, and --l1 "
        "with the first two and no momentum");
  }
  if (options.rule) return parts.dense(options.rule(objective.layout()));
  return find_optimizer(*options.optimizer).make(parts);
}

}  // namespace schuss
