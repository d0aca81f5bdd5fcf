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

  // The weighted loss of each held-out row, with the penalty multiplied by `factor`.
  std::vector<double> losses(double factor) {
    const auto held = rows_.first(rows_.size() / 4);
    const auto kept = rows_.subspan(held.size());
    Buffer<float> weights(model_.layout().size());
    model_.initialize(weights, examples_, kept, options_.seed, pool_);
    TrainerOptions options = options_;
    options.l2 = factor * options_.l2.value();
    const Progress end =
        minimize(*model_.objective(examples_, pool_), weights, kept, options, pool_).progress;
    work_.samples_seen += end.samples_seen;
    work_.updates += end.updates;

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

  Trials work() const { return work_; }

 private:
  const Model& model_;
  const Examples& examples_;
  const TrainerOptions& options_;
  std::span<const RowIndex> rows_;
  Trials work_;
  ThreadPool pool_{1};  // Runs short enough for trials have batches too small to share.
};

// By more than a standard error of the paired differences, as few rows may be held out.
bool is_clearly_lower(std::span<const double> losses, std::span<const double> others) {
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 0; i < losses.size(); ++i) {
    const double difference = others[i] - losses[i];
    sum += difference;
    squares += difference * difference;
  }
  return sum > std::sqrt(squares);
}

double best_factor(PenaltyTrials& trials) {
  const std::vector<double> usual = trials.losses(1);
  const std::vector<double> stronger = trials.losses(4);
  if (is_clearly_lower(stronger, usual)) {
    return is_clearly_lower(trials.losses(16), stronger) ? 16 : 4;
  }
  if (!is_clearly_lower(usual, stronger)) return 1;
  return is_clearly_lower(trials.losses(0.25), usual) ? 0.25 : 1;
}

}  // namespace

PenaltySearch search_penalty(const Model& model, const Examples& examples,
                             std::span<const RowIndex> rows, const TrainerOptions& options) {
  if (rows.size() < 8) return {};  // A standard error needs two held-out rows.
  PenaltyTrials trials(model, examples, rows, options);
  const double factor = best_factor(trials);
  return {factor, trials.work()};
}

}  // namespace schuss::net
