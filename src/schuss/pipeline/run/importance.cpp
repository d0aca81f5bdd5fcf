#include "schuss/pipeline/run/importance.h"

#include <memory>

#include "schuss/pipeline/evaluate.h"

namespace schuss {

Importance importance_by_loss(const Model& model, Examples& examples,
                              std::span<const RowIndex> rows, ThreadPool& pool) {
  const Examples original = examples;
  const auto live = std::make_shared<Buffer<float>>(examples.rows());
  for (RowIndex row = 0; row < live->size(); ++row) (*live)[row] = original.weight(row);
  examples.weights = {*live, live};

  const auto losses = [original, rows, &model, &pool](std::span<const float> weights) {
    std::vector<float> values = row_losses(model, weights, original, rows, pool);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      values[i] *= original.weight(rows[i]) * original.weight(rows[i]);
    }
    return values;
  };
  const auto reweight = [original, rows, live](std::span<const float> factors) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      (*live)[rows[i]] = original.weight(rows[i]) * (factors.empty() ? 1 : factors[i]);
    }
  };
  return {losses, reweight};
}

}  // namespace schuss
