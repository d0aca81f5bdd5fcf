#include "schuss/models/net/penalty_search.h"

#include <cmath>
#include <vector>

#include "schuss/train/trainer.h"

namespace schuss::net {
namespace {

class PenaltyTrials {
 public:
  PenaltyTrials(const Model& model, const Examples& examples, std::span<const RowIndex> rows,
                const TrainerOptions& options)
      : model_(model), examples_(examples), options_(options), rows_(rows) {}

  // The weighted loss of each held-out row.
  std::vector<double> losses(double l2) {
    const auto held = rows_.first(rows_.size() / 4);
    const auto kept = rows_.subspan(held.size());
    Buffer<float> weights(model_.layout().size());
    model_.initialize(weights, examples_, kept, options_.seed, pool_);
    options_.l2 = l2;
    minimize(*model_.objective(examples_, pool_), weights, kept, options_, pool_);

    const std::size_t outputs = model_.outputs();
    std::vector<float> scores(held.size() * outputs);
    model_.scorer(weights)->score(examples_, held, scores, pool_);
    std::vector<double> result(held.size());
    for (std::size_t i = 0; i < held.size(); ++i) {
      const auto own = std::span(scores).subspan(i * outputs, outputs);
      result[i] = examples_.weight(held[i]) * model_.loss(own, examples_, held[i]);
    }
    return result;
  }

 private:
  const Model& model_;
  const Examples& examples_;
  TrainerOptions options_;
  std::span<const RowIndex> rows_;
  ThreadPool pool_{1};  // Runs short enough for trials have batches too small to share.
};

// By more than a standard error of the paired differences, as few rows may be held out.
bool is_clearly_lower(std::span<const double> losses, std::span<const double> others) {
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 0; i < losses.size(); ++i) {
    const double gain = others[i] - losses[i];
    sum += gain;
    squares += gain * gain;
  }
  return sum > std::sqrt(squares);
}

}  // namespace

double search_penalty(const Model& model, const Examples& examples, std::span<const RowIndex> rows,
                      const TrainerOptions& options) {
  PenaltyTrials trials(model, examples, rows, options);
  const double l2 = options.l2.value();
  const std::vector<double> usual = trials.losses(l2);
  const std::vector<double> stronger = trials.losses(4 * l2);
  if (is_clearly_lower(stronger, usual)) {
    return is_clearly_lower(trials.losses(16 * l2), stronger) ? 16 * l2 : 4 * l2;
  }
  if (!is_clearly_lower(usual, stronger)) return l2;
  return is_clearly_lower(trials.losses(l2 / 4), usual) ? l2 / 4 : l2;
}

}  // namespace schuss::net
