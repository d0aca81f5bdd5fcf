#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "schuss/kernels/rows.h"
#include "schuss/models/model.h"

namespace schuss {

/// The class or cluster with the highest score; the first, among equals.
inline std::size_t best_output(std::span<const float> scores) {
  std::int32_t best = 0;
  kernels::greatest_in_rows({1, scores.size()}, scores.data(), &best);
  return best;
}

/// How many classes come before this one, in the order of falling scores.
inline std::size_t rank_of_output(std::span<const float> scores, std::size_t output) {
  const float own = scores[output];
  std::uint32_t rank = 0;
  for (const float score : scores.first(output)) rank += score >= own ? 1 : 0;
  for (const float score : scores.subspan(output)) rank += score > own ? 1 : 0;
  return rank;
}

/// The `count` classes with the highest scores, in that order.
inline void best_outputs(std::span<const float> scores, std::size_t count,
                         std::vector<std::uint32_t>& best) {
  best.clear();
  const auto is_higher = [&](std::uint32_t a, std::uint32_t b) { return scores[a] > scores[b]; };
  for (std::uint32_t k = 0; k < scores.size(); ++k) {
    if (best.size() == count) {
      if (!is_higher(k, best.back())) continue;
      best.pop_back();
    }
    best.insert(std::upper_bound(best.begin(), best.end(), k, is_higher), k);
  }
}

/// Scores `rows` a block at a time, so that memory stays small and a caller can answer Ctrl-C.
/// Calls `use(block, scores)` with the scores as [row][output].
template <class Use>
void for_each_scored_block(Scorer& scorer, std::size_t outputs, const Examples& examples,
                           std::span<const RowIndex> rows, ThreadPool& pool, const Use& use) {
  constexpr std::size_t kBlockScores = 1 << 19;
  const std::size_t blocks =
      divide_up(rows.size(), std::clamp<std::size_t>(kBlockScores / outputs, 256, 1 << 15));
  if (blocks == 0) return;
  Buffer<float> memory(divide_up(rows.size(), blocks) * outputs);
  for (std::size_t index = 0; index < blocks; ++index) {
    const Share share(rows.size(), blocks, index);
    const std::span<float> scores = std::span(memory).first(share.count * outputs);
    scorer.score(examples, rows.subspan(share.first, share.count), scores, pool);
    use(rows.subspan(share.first, share.count), scores);
  }
}

/// The same, with a scorer made for the purpose.
template <class Use>
void for_each_scored_block(const Model& model, std::span<const float> weights,
                           const Examples& examples, std::span<const RowIndex> rows,
                           ThreadPool& pool, const Use& use) {
  for_each_scored_block(*model.scorer(weights), model.outputs(), examples, rows, pool, use);
}

}  // namespace schuss
