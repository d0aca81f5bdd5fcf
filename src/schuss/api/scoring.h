#pragma once

#include <algorithm>
#include <span>

#include "schuss/models/model.h"

namespace schuss {

/// The class or cluster with the highest score; the first, among equals.
inline std::size_t best_output(std::span<const float> scores) {
  return std::max_element(scores.begin(), scores.end()) - scores.begin();
}

/// Scores `rows` a block at a time, so that memory stays small, and calls `use(block, scores)` with
/// the scores as [row][output].
template <class Use>
void for_each_scored_block(const Model& model, std::span<const float> weights,
                           const Examples& examples, std::span<const RowIndex> rows,
                           ThreadPool& pool, const Use& use) {
  constexpr std::size_t kBlockScores = 1 << 19;
  const std::size_t blocks =
      divide_up(rows.size(), std::max<std::size_t>(kBlockScores / model.outputs(), 256));
  if (blocks == 0) return;
  const std::unique_ptr<Scorer> scorer = model.scorer(weights);
  Buffer<float> memory(divide_up(rows.size(), blocks) * model.outputs());
  for (std::size_t index = 0; index < blocks; ++index) {
    const Share share(rows.size(), blocks, index);
    const std::span<float> scores = std::span(memory).first(share.count * model.outputs());
    scorer->score(examples, rows.subspan(share.first, share.count), scores, pool);
    use(rows.subspan(share.first, share.count), scores);
  }
}

}  // namespace schuss
