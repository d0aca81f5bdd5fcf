#include "schuss/models/ensemble/copies.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "schuss/preprocess/table/number_sample.h"
#include "schuss/train/trainer.h"

namespace schuss::ensemble {
namespace {

using Slots = std::vector<std::size_t>;

std::uint32_t hash_of_value(float value, std::size_t salt) {
  constexpr float kRounder = 0x1.8p17F;  // Adding it leaves multiples of 1/64.
  auto bits = std::bit_cast<std::uint32_t>(value + kRounder);
  bits = (bits + static_cast<std::uint32_t>(salt) * 0x01000193U) * 0x9E3779B1U;
  bits = (bits ^ bits >> 15) * 0x85EBCA6BU;
  return bits ^ bits >> 13;
}

// The hash of the features is a sum, from which slots can be taken out again.
std::uint32_t hash_of_slots(const float* values, const Slots& slots) {
  std::uint32_t sum = 0;
  for (const std::size_t j : slots) sum += hash_of_value(values[j], j + 1);
  return sum;
}

class RowHasher {
 public:
  RowHasher(const Embedding& embedding, const Examples& examples, TargetMoments targets)
      : embedding_(embedding), examples_(examples), targets_(targets), found_(embedding, 1) {}

  const float* values_of(RowIndex row) { return embedding_.values_of(examples_, row, found_); }

  RowKey key_of(RowIndex row, const Slots& left_out) {
    const double label = examples_.classes.empty()
                             ? (examples_.targets[row] - targets_.mean) / targets_.deviation
                             : examples_.classes[row];
    RowKey key = {0, hash_of_value(static_cast<float>(label), SIZE_MAX), row, 0};
    const float* const values = values_of(row);
    for (std::size_t j = 0; j < embedding_.valued_slots().size(); ++j) {
      key.features += hash_of_value(values[j], j + 1);
      key.content += hash_of_value(values[j], 0);
    }
    embedding_.for_each_term(examples_, row,
                             [&](std::size_t /*input*/, std::size_t place, float value) {
                               key.features += hash_of_value(value, place);
                               key.content += hash_of_value(value, 0);
                             });
    key.features -= hash_of_slots(values, left_out);
    for (const std::size_t j : left_out) key.content -= hash_of_value(values[j], 0);
    key.content += key.label;
    return key;
  }

 private:
  const Embedding& embedding_;
  const Examples& examples_;
  TargetMoments targets_;
  Embedding::Found found_;
};

bool have_room(const Embedding& embedding, const Slots& left_out, std::size_t rows) {
  constexpr double kCellsPerRow = 100;
  const auto cells_of = [&](std::size_t j) {
    return std::log(static_cast<double>(std::max<std::size_t>(embedding.slots()[j].rows - 1, 1)));
  };
  double cells = 0;
  for (std::size_t j = 0; j < embedding.slots().size(); ++j) cells += cells_of(j);
  for (const std::size_t j : left_out) cells -= cells_of(j);
  return cells > std::log(kCellsPerRow * static_cast<double>(rows));
}

// For each column, its slots and those of the columns that drift.
std::vector<Slots> candidates_to_leave_out(std::span<const Embedding::Slot> slots) {
  std::vector<Slots> columns;
  for (std::size_t j = 0; j < slots.size(); ++j) {
    if (!slots[j].field.is_derived) columns.emplace_back();
    columns.back().push_back(j);
  }
  const auto drifts = [&](const Slots& column) { return slots[column[0]].field.drifts; };
  Slots drifting;
  for (const Slots& column : columns) {
    if (drifts(column)) drifting.insert(drifting.end(), column.begin(), column.end());
  }
  for (Slots& column : columns) {
    if (drifts(column)) column.clear();
    column.insert(column.end(), drifting.begin(), drifting.end());
  }
  return columns;
}

// Those without which most rows of a sample become copies, if those nearly always share their
// label.
Slots slots_that_snapshots_vary(const Embedding& embedding, RowHasher& hasher,
                                std::span<const RowIndex> rows) {
  constexpr std::size_t kSampleRows = 4096;
  constexpr double kLeastEvidence = 10;  // Labels of copies that would differ by chance.
  const std::vector<RowIndex> sample = spread_sample(rows, kSampleRows);
  const std::vector<Slots> candidates = candidates_to_leave_out(embedding.valued_slots());
  const std::size_t count = sample.size();
  std::vector<RowKey> keys(count);
  std::vector<std::uint32_t> rest(candidates.size() * count);
  double chance = 0;
  for (std::size_t i = 0; i < count; ++i) {
    keys[i] = hasher.key_of(sample[i], {});
    const float* const values = hasher.values_of(sample[i]);
    for (std::size_t c = 0; c < candidates.size(); ++c)
      rest[c * count + i] = keys[i].features - hash_of_slots(values, candidates[c]);
    chance += keys[i].label != keys[i / 2].label ? 1 / static_cast<double>(count) : 0;
  }

  Slots best;
  double most_copies = 0;
  std::vector<std::uint16_t> latest(8 * kSampleRows);  // For a hash, its last row's place plus 1.
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    const std::uint32_t* const hashes = &rest[c * count];
    std::ranges::fill(latest, 0);
    double copies = 0;
    double differing = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t seen = std::exchange(latest[hashes[i] % latest.size()], i + 1);
      if (seen == 0 || hashes[seen - 1] != hashes[i] || keys[seen - 1].features == keys[i].features)
        continue;
      ++copies;
      differing += keys[seen - 1].label != keys[i].label ? 1 : 0;
    }
    const bool share_labels =
        copies * chance >= kLeastEvidence && 20 * differing <= copies * chance;
    if (!share_labels || copies <= most_copies || !have_room(embedding, candidates[c], rows.size()))
      continue;
    best = candidates[c];
    most_copies = copies;
  }
  return best;
}

// The hashes are spread evenly, so a counting sort by their first bits leaves little to do.
std::vector<RowKey> in_order(const std::vector<RowKey>& keys) {
  const int shift = 32 - static_cast<int>(std::bit_width(keys.size() / 16 + 1));
  std::vector<std::uint32_t> ends((std::size_t{1} << (32 - shift)) + 1);
  for (const RowKey& key : keys) ++ends[(key.features >> shift) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<RowKey> result(keys.size());
  for (const RowKey& key : keys) result[ends[key.features >> shift]++] = key;
  for (std::uint32_t first = 0; const std::uint32_t end : ends)
    std::sort(result.begin() + std::exchange(first, end), result.begin() + end);
  return result;
}

}  // namespace

RowKeys keys_of(const Embedding& embedding, const Examples& examples, TargetMoments targets,
                ThreadPool& pool) {
  std::vector<RowIndex> rows = all_rows(examples.rows());
  std::erase_if(rows, [&](RowIndex row) { return examples.weight(row) <= 0; });
  if (rows.empty()) return {};
  RowHasher sampler(embedding, examples, targets);
  const Slots left_out = slots_that_snapshots_vary(embedding, sampler, rows);
  std::vector<RowKey> keys(rows.size());
  pool.run_ranges(rows.size(), 4096, [&](std::size_t first, std::size_t count) {
    RowHasher hasher(embedding, examples, targets);
    for (std::size_t i = first; i < first + count; ++i) keys[i] = hasher.key_of(rows[i], left_out);
  });
  return {in_order(keys), have_room(embedding, left_out, rows.size())};
}

}  // namespace schuss::ensemble
