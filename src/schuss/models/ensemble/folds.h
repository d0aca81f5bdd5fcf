// Which rows a member of an ensemble holds out.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "schuss/base/thread_pool.h"
#include "schuss/models/ensemble/embedding.h"
#include "schuss/preprocess/label_encoder.h"

namespace schuss::ensemble {

/// A set of folds, with a bit for each.
using Folds = std::uint16_t;

/// Each row is in one of the first kFolds. It is also in kLateFold if it is among the last fifth by
/// a field that drifts.
inline constexpr std::size_t kFolds = 8;
inline constexpr Folds kLateFold = 1U << kFolds;

/// The share of a row's weight that lies in the folds `held_out`. A row that counts several cases
/// is in several folds.
inline float held_share(Folds row, Folds held_out) {
  if ((row & held_out) == 0) return 0;
  return held_out == kLateFold ? 1 : 1 / static_cast<float>(std::popcount(row & (kLateFold - 1U)));
}

/// A row's fold follows from its values and not from its place, so it is the same in any order of
/// rows, part of a stream or process. Copies of a row, as from oversampling, share a fold, or a
/// member would be judged on what it has learnt. Rows that are equal by chance take the folds in
/// turn. If the examples have groups, those take the folds in turn instead.
std::vector<Folds> folds_of(const Embedding& embedding, const Examples& examples,
                            TargetMoments targets, ThreadPool& pool);

}  // namespace schuss::ensemble
