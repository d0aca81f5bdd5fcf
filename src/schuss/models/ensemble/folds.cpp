#include "schuss/models/ensemble/folds.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

namespace schuss::ensemble {
namespace {

// Values are rounded first, so that a change of unit or of spelling seldom moves a row.
std::uint32_t hash_of_value(float value, std::uint32_t salt) {
  constexpr float kRounder = 0x1.8p17F;  // Adding it leaves multiples of 1/64.
  std::uint32_t bits = (std::bit_cast<std::uint32_t>(value + kRounder) + salt) * 0x9E3779B1U;
  bits = (bits ^ bits >> 15) * 0x85EBCA6BU;
  return bits ^ bits >> 13;
}

std::span<const float> stored_values(const Examples& examples, std::size_t row) {
  if (const auto* dense = std::get_if<DenseMatrix>(&examples.features))
    return std::span(dense->values).subspan(row * dense->columns, dense->columns);
  const auto& sparse = std::get<SparseMatrix>(examples.features);
  return std::span(sparse.values)
      .subspan(sparse.starts[row], sparse.starts[row + 1] - sparse.starts[row]);
}

// Rows with the same features sort together, and among them those with the same label.
struct Key {
  std::uint32_t features;
  std::uint32_t whole;
  RowIndex row;

  auto operator<=>(const Key&) const = default;
};

// Sums, so that the order of the columns does not matter.
Key key_of(const Examples& examples, TargetMoments targets, RowIndex row) {
  const double label = examples.classes.empty()
                           ? (examples.targets[row] - targets.mean) / targets.deviation
                           : examples.classes[row];
  std::uint32_t hash = 0;
  for (const float value : stored_values(examples, row)) hash += hash_of_value(value, 0);
  return {hash, hash + hash_of_value(static_cast<float>(label), 1U << 24), row};
}

// The hashes are spread evenly, so a counting sort by their first bits leaves little to do.
std::vector<Key> sorted(const std::vector<Key>& keys) {
  const int shift = 32 - static_cast<int>(std::bit_width(keys.size() / 16 + 1));
  std::vector<std::uint32_t> ends((std::size_t{1} << (32 - shift)) + 1);
  for (const Key& key : keys) ++ends[(key.features >> shift) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<Key> result(keys.size());
  for (const Key& key : keys) result[ends[key.features >> shift]++] = key;
  for (std::uint32_t first = 0; const std::uint32_t end : ends)
    std::sort(result.begin() + std::exchange(first, end), result.begin() + end);
  return result;
}

// Whether the fields allow so many different rows that few would be equal by chance.
bool has_room_for_distinct_rows(const Embedding& embedding, std::size_t rows) {
  constexpr double kCellsPerRow = 100;
  double cells = 1;
  for (const Embedding::Slot& slot : embedding.slots())
    cells *= static_cast<double>(std::max<std::size_t>(slot.rows - 1, 1));
  return cells > kCellsPerRow * static_cast<double>(rows);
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

std::vector<Folds> folds_by_values(const Embedding& embedding, const Examples& examples,
                                   TargetMoments targets, ThreadPool& pool) {
  const std::size_t rows = examples.rows();
  std::vector<Key> keys(rows);
  pool.run_ranges(rows, 4096, [&](std::size_t first, std::size_t count) {
    for (RowIndex row = first; row < first + count; ++row)
      keys[row] = key_of(examples, targets, row);
  });
  std::erase_if(keys, [&](const Key& key) { return examples.weight(key.row) <= 0; });
  keys = sorted(keys);

  // A group that is larger than this would leave a hole in what its member learns.
  const std::size_t most_copies =
      has_room_for_distinct_rows(embedding, keys.size()) ? keys.size() / 32 : 0;
  std::vector<Folds> folds(rows);
  for (std::size_t first = 0, end = 0; first < keys.size(); first = end) {
    while (end < keys.size() && keys[end].features == keys[first].features) ++end;
    const bool are_copies = end - first <= most_copies && keys[first].whole == keys[end - 1].whole;
    for (std::size_t i = first; i < end; ++i) {
      const std::size_t turn = are_copies ? 0 : i - first;
      folds[keys[i].row] = static_cast<Folds>(1U << ((keys[first].whole >> 24) + turn) % kFolds);
    }
  }
  return folds;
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
  std::vector<Folds> folds = examples.groups.empty()
                                 ? folds_by_values(embedding, examples, targets, pool)
                                 : folds_by_groups(examples.groups);
  if (embedding.has_drift()) mark_late_rows(embedding, examples, folds);
  return folds;
}

}  // namespace schuss::ensemble
