#include "schuss/models/ensemble/folds.h"

#include <algorithm>
#include <bit>
#include <cmath>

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

// A sum, so that the order of the columns does not matter. It is never 0.
std::uint32_t hash_of_row(const Examples& examples, TargetMoments targets, std::size_t row) {
  const double label = examples.classes.empty()
                           ? (examples.targets[row] - targets.mean) / targets.deviation
                           : examples.classes[row];
  std::uint32_t hash = hash_of_value(static_cast<float>(label), 1U << 24);
  for (const float value : stored_values(examples, row)) hash += hash_of_value(value, 0);
  return std::max(hash, 1U);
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

}  // namespace

std::vector<Folds> folds_of(const Embedding& embedding, const Examples& examples,
                            TargetMoments targets, ThreadPool& pool) {
  const std::size_t rows = examples.rows();
  Buffer<std::uint32_t> hashes(rows);
  pool.run_ranges(rows, 4096, [&](std::size_t first, std::size_t count) {
    for (std::size_t row = first; row < first + count; ++row)
      hashes[row] = hash_of_row(examples, targets, row);
  });
  // Counts the copies so far, by open addressing.
  Buffer<std::uint32_t> seen(std::bit_ceil(2 * rows));
  Buffer<std::uint8_t> copies(seen.size());
  std::vector<Folds> folds(rows);
  for (RowIndex row = 0; row < rows; ++row) {
    if (examples.weight(row) <= 0) continue;
    const std::uint32_t hash = hashes[row];
    std::size_t slot = hash & (seen.size() - 1);
    while (seen[slot] != 0 && seen[slot] != hash) slot = (slot + 1) & (seen.size() - 1);
    seen[slot] = hash;
    folds[row] = static_cast<Folds>(1U << ((hash >> 24) + copies[slot]++) % kFolds);
  }
  if (embedding.has_drift()) mark_late_rows(embedding, examples, folds);
  return folds;
}

}  // namespace schuss::ensemble
