// SGDClassifier and SGDRegressor. Under one of scikit-learn's schedules they make its updates.
// Without one, the method is the linear family's own.
#include <algorithm>
#include <cmath>

#include "schuss/pipeline/online/trainer.h"
#include "schuss/sklearn/conventions.h"

namespace schuss::sklearn {
namespace {

// A general power would cost as much as a short row's update.
double inverse_power(double t, double power) {
  if (power == 0.5) return 1 / std::sqrt(t);
  return power == 0.25 ? 1 / std::sqrt(std::sqrt(t)) : std::pow(t, -power);
}

class LinearConventions final : public Conventions {
 public:
  explicit LinearConventions(const Options& options) : options_(options), plateau_(options) {}

  void adapt_fit(PreparedData& data, TrainOptions& options) override {
    TrainerOptions& trainer = options.trainer;
    average_by(data.rows.size(), trainer);
    options.validation_loss = [](const Metrics& /*metrics*/) { return NAN; };
    if (options_.learning_rate) {
      follow_schedule(trainer);
      slow_biases(data.preprocessor, data.examples, trainer);
    } else if (trainer.schedule == "constant") {
      // The end is not known beforehand, so the rate falls as 1/t, and halves over the first pass.
      constexpr std::size_t kLeastPass = 2048;
      pass_rows_ = std::max(data.rows.size(), kLeastPass);
      trainer.gain_factor = [this](std::uint64_t update) {
        return pass_updates_ / (pass_updates_ + static_cast<double>(update));
      };
    }
  }

  void adapt_parts(const Preprocessor& preprocessor, const Examples& first,
                   std::uint64_t /*rows_before*/, TrainOptions& options) override {
    options.trainer.tolerance.reset();
    average_by(OnlineTrainer::kEpochUpdates, options.trainer);
    if (!options_.learning_rate) return;
    follow_schedule(options.trainer);
    slow_biases(preprocessor, first, options.trainer);
  }

  void on_start(const TrainedModel& /*trained*/, const TrainOptions& chosen) override {
    pass_updates_ = static_cast<double>(divide_up(pass_rows_, *chosen.trainer.batch_size));
  }

  bool ends_fit(const Epoch& epoch, std::span<const float> /*weights*/) override {
    return plateau_.ends_fit(epoch);
  }

  bool keeps_optimizer() const override { return options_.average_after.has_value(); }
  bool records_parts() const override { return false; }
  const char* rate_name() const override { return "eta0"; }

 private:
  void average_by(std::size_t epoch_rows, TrainerOptions& trainer) const {
    if (!options_.average_after) return;
    trainer.average_from =
        (static_cast<double>(*options_.average_after) - 0.5) / static_cast<double>(epoch_rows);
  }

  void follow_schedule(TrainerOptions& trainer) {
    if (options_.learning_rate == "invscaling") {
      trainer.gain_factor = [power = options_.power_t](std::uint64_t update) {
        return inverse_power(static_cast<double>(update + 1), power);
      };
    } else if (options_.learning_rate == "optimal") {
      // 1 / (alpha (t + t0)), from a rate of alpha^(-1/4). Nobody chose that rate for the data, so
      // a step of a quadratic loss may be shortened where it would overshoot its own row.
      trainer.lr_is_suggestion = true;
      trainer.gain_factor = [decay = std::pow(*trainer.lr, -3)](std::uint64_t update) {
        return 1 / (1 + decay * static_cast<double>(update));
      };
    } else if (options_.learning_rate == "adaptive") {
      trainer.gain_factor = [this](std::uint64_t /*update*/) { return plateau_.rate_factor(); };
    }
  }

  // scikit-learn does this for a sparse matrix, which a frame never is to it.
  static void slow_biases(const Preprocessor& preprocessor, const Examples& examples,
                          TrainerOptions& trainer) {
    if (std::holds_alternative<SparseMatrix>(examples.features) &&
        preprocessor.layout().fields.empty()) {
      trainer.bias_rate = 0.01;
    }
  }

  const Options& options_;
  Plateau plateau_;
  std::size_t pass_rows_ = 0;
  double pass_updates_ = 0;
};

}  // namespace

std::unique_ptr<Conventions> linear_conventions(const Options& options) {
  return std::make_unique<LinearConventions>(options);
}

}  // namespace schuss::sklearn
