#include "schuss/train/optimizers.h"

#include "schuss/base/text.h"
#include "schuss/optim/first_order.h"
#include "schuss/train/dense_stepper.h"

namespace schuss {
namespace {

struct Optimizer {
  std::string_view name;
  double lr;
  std::optional<double> momentum;  // The defaults; unset where the rule has no such setting.
  std::optional<double> beta2;
  std::unique_ptr<UpdateRule> (*make)(std::size_t size, const TrainerOptions& options);
};

template <bool kNesterov>
std::unique_ptr<UpdateRule> sgd_rule(std::size_t size, const TrainerOptions& options) {
  return make_sgd(size, *options.momentum, kNesterov);
}

std::unique_ptr<UpdateRule> adagrad_rule(std::size_t size, const TrainerOptions& /*options*/) {
  return make_adagrad(size);
}

template <bool kDecoupled>
std::unique_ptr<UpdateRule> adam_rule(std::size_t size, const TrainerOptions& options) {
  return make_adam(size, *options.momentum, *options.beta2, kDecoupled);
}

constexpr Optimizer kOptimizers[] = {{"sgd", 0.01, 0, {}, sgd_rule<false>},
                                     {"nesterov", 0.01, 0.9, {}, sgd_rule<true>},
                                     {"adagrad", 0.01, {}, {}, adagrad_rule},
                                     {"adam", 0.001, 0.9, 0.999, adam_rule<false>},
                                     {"adamw", 0.001, 0.9, 0.999, adam_rule<true>}};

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
  options.optimizer = optimizer.name;
  settle("lr", options.lr, optimizer.lr);
  settle("momentum", options.momentum, optimizer.momentum);
  settle("beta2", options.beta2, optimizer.beta2);
  return options;
}

std::unique_ptr<Stepper> make_stepper(Objective& objective, std::span<const float> start,
                                      const TrainerOptions& options, const Plan& plan,
                                      ThreadPool& pool) {
  return make_dense_stepper(
      objective, start, find_optimizer(*options.optimizer).make(start.size(), options), plan, pool);
}

}  // namespace schuss
