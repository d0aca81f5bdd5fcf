#include "schuss/models/ensemble/balance.h"

#include <algorithm>
#include <cmath>

namespace schuss::ensemble {

void balance(const Ensemble& model, std::span<float> weights, const Examples& examples,
             std::span<const RowIndex> rows, ThreadPool& pool) {
  constexpr std::size_t kBlockRows = 1 << 14;
  const std::size_t width = model.scores();
  const double power = model.head().regression().loss.power;
  const std::unique_ptr<Scorer> scorer = model.scorer(weights);
  std::vector<float> predictions;
  std::vector<double> observed(width);
  std::vector<double> expected(width);
  for (std::size_t first = 0; first < rows.size(); first += kBlockRows) {
    const auto block = rows.subspan(first, std::min(kBlockRows, rows.size() - first));
    predictions.resize(block.size() * width);
    scorer->score(examples, block, predictions, pool);
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      const RowIndex row = block[i / width];
      const double weight = examples.weight(row) * std::pow(double{predictions[i]}, 1 - power);
      observed[i % width] += weight * examples.target(row, i % width);
      expected[i % width] += weight * predictions[i];
    }
  }
  for (std::size_t k = 0; k < width; ++k) {
    const auto shift =
        static_cast<float>(std::log(observed[k] / expected[k]) / model.head().scale(k));
    if (!std::isfinite(shift)) continue;
    weights[model.shared().baseline + k] += shift;
    for (const Member& member : model.members()) weights[member.layers.back().bias + k] += shift;
  }
}

}  // namespace schuss::ensemble
