#include "schuss/models/ensemble/forecast.h"

#include <algorithm>

#include "schuss/kernels/arrays.h"
#include "schuss/models/ensemble/trends.h"

namespace schuss::ensemble {
namespace {

// What the voters would have said, had training ended before the late rows.
std::vector<float> extrapolated(const Ensemble& model, std::span<const float> weights,
                                const HeldOut& held, std::span<const RowIndex> late) {
  const Embedding& embedding = model.embedding();
  const Member& probe = model.probes()[0];
  Buffer<float> table = probe.table(embedding, weights.data());
  for (const Embedding::Slot& slot : embedding.slots()) {
    if (!slot.field.drifts) continue;
    float* const rows = &table[slot.first_row * kEmbeddingWidth];
    for (std::size_t k = slot.late_knot() + 1; k < slot.field.knots.size(); ++k)
      std::copy_n(rows + slot.late_knot() * kEmbeddingWidth, kEmbeddingWidth,
                  rows + k * kEmbeddingWidth);
  }
  std::vector<float> scores = held.scores(probe, weights.data(), table, late);
  Embedding::Found found(embedding, 1);
  for (std::size_t i = 0; model.scores_move_together() && i < late.size(); ++i) {
    const float* const values = embedding.values_of(held.examples(), late[i], found);
    for (std::size_t j = 0; j < embedding.valued_slots().size(); ++j) {
      for (float& score : std::span(scores).subspan(i * model.scores(), model.scores()))
        score += weights[model.shared().slopes + j] * embedding.slots()[j].lateness(values[j]);
    }
  }
  return scores;
}

// Gradient descent on the last biases alone. No loss of classes has a curvature above 1, nor has
// the squared one. The others may, so their steps shrink.
void move_to_level(const Ensemble& model, const Member& member, std::span<float> weights,
                   const HeldOut& held, std::span<const RowIndex> late) {
  constexpr int kSteps = 16;
  const std::size_t width = model.scores();
  const Examples& examples = held.examples();
  const std::vector<float> scores =
      held.scores(member, weights.data(), member.table(model.embedding(), weights.data()), late);
  float total = 0;
  for (const RowIndex row : late) total += examples.weight(row);
  std::vector<float> shift(width);
  std::vector<float> slopes(width);
  const float decay = model.head().regression().is_plain() ? 1 : 0.8F;
  float rate = 1;
  for (int step = 0; step < kSteps; ++step, rate *= decay) {
    const std::vector<float> before = shift;
    for (std::size_t i = 0; i < late.size(); ++i) {
      for (std::size_t k = 0; k < width; ++k) slopes[k] = scores[i * width + k] + before[k];
      model.differentiate(slopes, examples, late[i], true);
      kernels::add_scaled(-rate * examples.weight(late[i]) / total, slopes.data(), shift.data(),
                          width);
    }
  }
  kernels::add_scaled(1, shift.data(), &weights[member.layers.back().bias], width);
}

}  // namespace

void choose_forecast(const Ensemble& model, std::span<float> weights, const HeldOut& held) {
  const std::vector<RowIndex> late = held.rows_in(kLateFold);
  const std::span<const Embedding::Slot> slots = model.embedding().slots();
  float& forecast = weights[model.shared().forecast] = 0;
  const std::vector<bool> outrun = outrun_slots(model.embedding(), held.examples(), late);
  for (std::size_t j = 0; j < outrun.size(); ++j) {
    if (outrun[j] && slots[j].field.drifts) return;
  }
  if (late.empty()) return;

  const Member& stationary = model.probes()[1];
  const double share =
      held.best_share(late, extrapolated(model, weights, held, late),
                      held.scores(stationary, weights.data(),
                                  stationary.table(model.embedding(), weights.data()), late),
                      0, 1);
  // Any two members gain from being mixed, which the means of several do not. So the better one
  // gets more than its share.
  forecast = static_cast<float>(std::clamp(0.5 + 2 * (share - 0.5), 0.0, 1.0));
  for (const Member& member : model.forecasters())
    move_to_level(model, member, weights, held, late);
}

}  // namespace schuss::ensemble
