#include "schuss/models/ensemble/folds.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "schuss/models/ensemble/copies.h"

namespace schuss::ensemble {
namespace {

// Whether the rows are cells of a contingency table, whose weights count cases: none repeats, and
// many have the features of another.
bool weights_are_counts(const Examples& examples, std::span<const RowKey> keys) {
  const auto is_whole = [](float weight) { return weight == std::floor(weight); };
  if (examples.weights.empty() || !std::ranges::all_of(examples.weights, is_whole)) return false;
  std::size_t shared = 0;
  std::size_t repeated = 0;
  for (std::size_t i = 1; i < keys.size(); ++i) {
    if (keys[i].features == keys[i - 1].features)
      ++(keys[i].label == keys[i - 1].label ? repeated : shared);
  }
  return 8 * shared >= keys.size() && 100 * repeated <= keys.size();
}

std::vector<Folds> folds_by_values(const RowKeys& keys, const Examples& examples) {
  const std::span<const RowKey> sorted = keys.sorted;
  const bool counts = weights_are_counts(examples, sorted);
  // A group that is larger than this would leave a hole in what its member learns.
  const std::size_t most_copies = keys.have_room && !counts ? sorted.size() / 32 : 0;
  std::vector<Folds> folds(examples.rows());
  for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
    while (end < sorted.size() && sorted[end].features == sorted[first].features) ++end;
    const bool are_copies =
        end - first <= most_copies && sorted[first].label == sorted[end - 1].label;
    std::size_t turn = sorted[first].content >> 24;
    for (const RowKey& key : sorted.subspan(first, end - first)) {
      const float cases = counts ? std::min(examples.weight(key.row), float{kFolds}) : 1;
      for (int i = 0; i < static_cast<int>(cases); ++i)
        folds[key.row] |= 1U << (are_copies ? turn : turn++) % kFolds;
    }
  }
  return folds;
}

void mark_late_rows(const Embedding& embedding, const Examples& examples, std::span<Folds> folds) {
  Embedding::Found found(embedding, 1);
  for (RowIndex row = 0; row < folds.size(); ++row) {
    const float* value = embedding.values_of(examples, row, found);
    for (const Embedding::Slot& slot : embedding.valued_slots()) {
      if (slot.lateness(*value++) > 0) folds[row] |= kLateFold;
    }
  }
}

std::vector<Folds> folds_by_groups(std::span<const std::uint32_t> groups) {
  std::vector<Folds> folds(groups.size());
  std::ranges::transform(groups, folds.begin(), [](std::uint32_t group) {
    return static_cast<Folds>(1U << group % kFolds);
  });
  return folds;
}

}  // namespace

std::vector<Folds> folds_of(const Embedding& embedding, const Examples& examples,
                            TargetMoments targets, ThreadPool& pool) {
  std::vector<Folds> folds =
      examples.groups.empty()
          ? folds_by_values(keys_of(embedding, examples, targets, pool), examples)
          : folds_by_groups(examples.groups);
  if (embedding.has_drift()) mark_late_rows(embedding, examples, folds);
  return folds;
}

}  // namespace schuss::ensemble
