#include "schuss/train/stop_rules.h"

#include <algorithm>
#include <cmath>

namespace schuss {

std::string_view name_of(StopReason reason) {
  constexpr std::string_view kNames[] = {"epochs",     "gradient_norm", "weight_change",
                                         "time_limit", "patience",      "converged",
                                         "diverged",   "interrupted"};
  return kNames[static_cast<int>(reason)];
}

double objective_value(Objective& objective, std::span<const float> weights, const Batch& rows,
                       const Penalty& penalty) {
  const StateSnapshot snapshot(objective);
  const double loss = objective.loss(weights, rows);
  snapshot.restore();
  return loss + penalty.value(objective.layout(), weights);
}

double gradient_norm(Objective& objective, std::span<const float> weights, const Batch& rows,
                     const Plan& plan) {
  // In parts, since a network with batch normalisation holds a whole batch in memory.
  const std::size_t part_rows = std::max<std::size_t>(plan.batch_size, 256);
  Buffer<float> gradient(weights.size());
  for (std::size_t first = 0; first < rows.rows.size(); first += part_rows) {
    const std::size_t count = std::min(part_rows, rows.rows.size() - first);
    objective.add_gradient(
        weights, {rows.rows.subspan(first, count), rows.seed, rows.position + first},
        static_cast<float>(count) / static_cast<float>(rows.rows.size()), gradient);
  }

  double squares = 0;
  for (const Piece& piece : objective.layout().pieces()) {
    const Penalty penalty = piece.penalised ? plan.penalty : Penalty{};
    for (std::size_t i = piece.first; i < piece.first + piece.count; ++i) {
      const double slope = penalty.slope(i, weights[i], gradient[i]);
      squares += slope * slope;
    }
  }
  return std::sqrt(squares);
}

double weight_change(std::span<const float> before, std::span<const float> after) {
  float largest = 0;
  for (std::size_t i = 0; i < before.size(); ++i) {
    largest = std::max(largest, std::abs(after[i] - before[i]));
  }
  return largest;
}

void BestWeights::offer(std::span<const float> weights, double loss, std::uint64_t epoch) {
  if (!(loss < loss_)) return;
  std::copy(weights.begin(), weights.end(), weights_.begin());
  loss_ = loss;
  epoch_ = epoch;
}

void BestWeights::list_state(State& state) {
  state.add("best_weights", weights_);
  state.add_number("best_loss", loss_);
  state.add_number("best_epoch", epoch_);
}

}  // namespace schuss
