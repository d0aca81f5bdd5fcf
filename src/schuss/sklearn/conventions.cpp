#include "schuss/sklearn/conventions.h"

#include <algorithm>
#include <cmath>

namespace schuss::sklearn {

double score_of(const Metrics& metrics) {
  return metrics.accuracy.value_or(metrics.r2.value_or(0));
}

std::unique_ptr<Conventions> conventions_for(const Options& options) {
  if (options.stand_in == "linear") return linear_conventions(options);
  if (options.stand_in == "mlp") return mlp_conventions(options);
  if (options.stand_in == "kmeans") return kmeans_conventions(options);
  return std::make_unique<Conventions>();
}

bool Plateau::ends_fit(const Epoch& epoch) {
  if (!options_.tol) return false;
  // A run that backs off to a lower rate starts again.
  if (epoch.updates <= std::exchange(last_updates_, epoch.updates)) best_ = HUGE_VAL;
  const double value = std::isnan(epoch.validation_score) ? epoch.loss : -epoch.validation_score;
  stalls_ = value > best_ - *options_.tol ? stalls_ + 1 : 0;
  best_ = std::min(best_, value);
  if (stalls_ < options_.stalls) return false;
  if (options_.learning_rate != "adaptive" || rate_factor_ * *options_.train.trainer.lr <= 1e-6)
    return true;
  stalls_ = 0;
  rate_factor_ /= 5;
  return false;
}

void scale_row_weights(Examples& examples, double factor) {
  if (factor == 1) return;
  Buffer<float> weights(examples.rows());
  for (RowIndex row = 0; row < weights.size(); ++row) {
    weights[row] = static_cast<float>(factor * examples.weight(row));
  }
  examples.weights = std::move(weights);
}

}  // namespace schuss::sklearn
