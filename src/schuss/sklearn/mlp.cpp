// MLPClassifier and MLPRegressor: scikit-learn's starting weights, penalty, schedules and stop
// test.
#include <algorithm>
#include <cmath>

#include "schuss/base/random.h"
#include "schuss/kernels/arrays.h"
#include "schuss/optim/first_order.h"
#include "schuss/sklearn/conventions.h"

namespace schuss::sklearn {
namespace {

// Two classes have two outputs, where scikit-learn has one. So the first one's weights and bias
// stay at zero: were they trained too, the difference that counts would move at twice the rate.
std::vector<std::size_t> idle_weights(const Layout& layout) {
  const auto last = std::span(layout.tensors()).last(2);
  if (last[0].shape[0] != 2) return {};
  std::vector<std::size_t> idle = {last[1].offset};
  for (std::size_t j = 0; j < last[0].shape[1]; ++j) {
    idle.push_back(last[0].offset + (last[0].channels_last ? 2 * j : j));
  }
  return idle;
}

// Uniform, with the variance of Glorot and Bengio (2010). The first layer's are half that size: the
// random function that a network starts as is noise, which few rows do not train away.
void draw_weights(bool sigmoid, std::uint64_t seed, const Layout& layout,
                  std::span<float> weights) {
  const std::vector<Tensor>& tensors = layout.tensors();
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const std::vector<std::size_t>& shape = tensors[i - i % 2].shape;
    const bool binary = i + 2 >= tensors.size() && shape[0] == 2;
    const double fans = static_cast<double>((binary ? 1 : shape[0]) + shape[1]);
    const double bound = std::sqrt((sigmoid ? 2 : 6) / fans) / (i < 2 ? 2 : 1);
    Random random(seed, Purpose::kInitialWeights, i);
    for (float& value : weights.subspan(tensors[i].offset, tensors[i].size())) {
      value = static_cast<float>(random.uniform(-bound, bound));
    }
  }
  for (const std::size_t i : idle_weights(layout)) weights[i] = 0;
}

// scikit-learn divides a batch's loss and its penalty by the batch's summed weight. The penalty is
// on weights in the target's units, while the network's output and loss are in its deviations.
struct PenaltyTerms {
  double batch_rows = 1;  // The trainer's L2 is alpha over this.
  double mean_weight = 1;
  double variance = 1;

  double factor(std::size_t rows) const {
    return batch_rows / (static_cast<double>(rows) * mean_weight);
  }
};

// The solver, with that penalty and the idle weights.
class MlpRule final : public UpdateRule {
 public:
  MlpRule(std::unique_ptr<UpdateRule> solver, const Layout& layout, const PenaltyTerms& terms)
      : solver_(std::move(solver)),
        last_(layout.tensors().end()[-2]),
        idle_(idle_weights(layout)),
        terms_(terms) {}

  void apply(const Update& given) override {
    Update update = given;
    const double l2 = update.penalty.l2 *= terms_.factor(update.batch.rows.size());
    if (last_.offset > 0 && terms_.variance != 1) {
      update.penalty.l2 = std::min(l2 / terms_.variance, 1 / update.gain);
      kernels::add_scaled(static_cast<float>(l2 - update.penalty.l2), &update.weights[last_.offset],
                          &update.gradient[last_.offset], last_.size());
    }
    for (const std::size_t i : idle_) update.gradient[i] = 0;
    solver_->apply(update);
  }

  void list_state(State& state) override { solver_->list_state(state); }

 private:
  std::unique_ptr<UpdateRule> solver_;
  Tensor last_;
  std::vector<std::size_t> idle_;
  const PenaltyTerms& terms_;
};

class MlpConventions final : public Conventions {
 public:
  explicit MlpConventions(const Options& options) : options_(options), plateau_(options) {}

  void adapt_fit(PreparedData& data, TrainOptions& options) override {
    adapt(options);
    if (options.start.state != nullptr) rows_before_ = options.start.state->handover.samples_seen;
    adapt_part(data.examples, data.rows, {});
    options.validation_loss = [](const Metrics& metrics) { return -score_of(metrics); };
    // A mean over a quarter of an epoch takes out the noise of the last steps, and hardly lags.
    const std::size_t window =
        std::min<std::size_t>(data.rows.size() / *options.trainer.batch_size / 4, 100);
    if (window > 1) options.trainer.average_decay = 1 - 1 / static_cast<double>(window);
  }

  void adapt_parts(const Preprocessor& /*preprocessor*/, const Examples& /*first*/,
                   std::uint64_t /*rows_before*/, TrainOptions& options) override {
    adapt(options);
  }

  void adapt_part(Examples& examples, std::span<const RowIndex> rows, const Epoch& last) override {
    double total = 0;
    for (const RowIndex row : rows) total += examples.weight(row);
    terms_.mean_weight = total / static_cast<double>(rows.size());
    scale_row_weights(examples, 1 / terms_.mean_weight);
    usual_batch_ = std::min<std::size_t>(*options_.train.trainer.batch_size, rows.size());
    follow_schedule(last);
  }

  void on_start(const TrainedModel& trained, const TrainOptions& chosen) override {
    terms_.variance = std::pow(trained.preprocessor.target_moments().deviation, 2);
    last_ = trained.model->layout().tensors().end()[-2];
    l2_ = chosen.trainer.penalty().l2;
  }

  double reported_loss(double loss, double penalty, std::span<const float> weights) const override {
    const float* last = &weights[last_.offset];
    const double of_last =
        last_.offset == 0 ? penalty : l2_ / 2 * kernels::dot(last, last, last_.size());
    return terms_.variance * loss +
           terms_.factor(usual_batch_) * (penalty + (terms_.variance - 1) * of_last);
  }

  bool ends_fit(const Epoch& epoch, std::span<const float> /*weights*/) override {
    follow_schedule(epoch);
    return plateau_.ends_fit(epoch);
  }

  bool keeps_optimizer() const override { return true; }
  const char* rate_name() const override { return "learning_rate_init"; }

 private:
  void adapt(TrainOptions& options) {
    TrainerOptions& trainer = options.trainer;
    if (!options.start.fill) {
      const bool sigmoid = options.model.model->find("sigmoid") != std::string::npos;
      options.start = {std::bind_front(draw_weights, sigmoid, trainer.seed), true};
    }
    terms_.batch_rows = static_cast<double>(*trainer.batch_size);
    *trainer.l2 /= terms_.batch_rows;
    trainer.gain_factor = [this](std::uint64_t /*update*/) {
      return level_ * plateau_.rate_factor();
    };
    trainer.rule = [this](const Layout& layout) {
      const TrainerOptions& solver = options_.train.trainer;
      return std::make_unique<MlpRule>(
          solver.optimizer == "adam"
              ? make_adam(layout.size(), *solver.momentum, *solver.beta2, false)
              : make_sgd(layout.size(), *solver.momentum, solver.optimizer == "nesterov"),
          layout, terms_);
    };
    trainer.optimizer = "sgd";
    trainer.momentum.reset();
    trainer.beta2.reset();
  }

  void follow_schedule(const Epoch& last) {
    if (options_.learning_rate != "invscaling") return;
    level_ = std::pow(static_cast<double>(rows_before_ + last.samples_seen + 1), -options_.power_t);
  }

  const Options& options_;
  Plateau plateau_;
  PenaltyTerms terms_;
  std::size_t usual_batch_ = 1;
  Tensor last_;
  double l2_ = 0;
  std::uint64_t rows_before_ = 0;
  double level_ = 1;
};

}  // namespace

std::unique_ptr<Conventions> mlp_conventions(const Options& options) {
  return std::make_unique<MlpConventions>(options);
}

}  // namespace schuss::sklearn
