// Gives linear models and k-means each row's scaled features, whatever form the data has.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "schuss/base/prefetch.h"
#include "schuss/base/thread_pool.h"
#include "schuss/data/examples.h"
#include "schuss/kernels/feature_rows.h"

namespace schuss {

/// The scaling that a RowReader applies, with an entry for each feature.
///
/// Centring fills in a sparse row, and to these models it is only a change of origin, which the
/// biases or centres absorb. It is worth its cost where it is large, to make SGD converge.
/// So past 256 scaled columns, centres of less than half a scaled unit are left out. A standardised
/// column with a larger centre is at least a fifth full already. Stored models depend on this rule,
/// so it is part of their format.
Scaling applied_scaling(const Scaling& scaling, std::size_t features);

class RowReader {
 public:
  /// Where one thread's rows are put together.
  struct Scratch {
    explicit Scratch(const RowReader& reader)
        : values(reader.is_sparse() && reader.scale_ == nullptr ? 0 : reader.columns()),
          indices(values.size()) {}
    Buffer<float> values;
    Buffer<std::uint32_t> indices;
  };

  /// The examples must outlive it.
  explicit RowReader(const Examples& examples);

  std::size_t columns() const { return columns_; }
  /// Whether rows are best kept sparse: they are stored so, and centring leaves most values zero.
  bool is_sparse() const {
    return sparse_ != nullptr &&
           2 * (sparse_->starts[sparse_->rows] + sparse_->rows * centred_.size()) <
               sparse_->rows * columns_;
  }

  /// Means over a sample of the scaled rows. Those of weight 0 are as if absent.
  struct Profile {
    double non_zeros = 0;
    double squared_norm = 0;
  };
  Profile profile() const;

  /// The result lasts until `scratch` is next used.
  kernels::FeatureRow read(RowIndex row, Scratch& scratch) const {
    return sparse_ != nullptr && scale_ == nullptr ? stored_entries(row) : assemble(row, scratch);
  }

  /// Writes all of the row's features, zeros too.
  void read_dense(RowIndex row, float* out) const;

  /// The same for several rows, as [row][feature]. Returns `out`, or the stored values if they are
  /// just that.
  const float* read_dense(std::span<const RowIndex> rows, float* out) const;

  /// The rows as they are stored, if they are sparse, consecutive, and need no scaling.
  std::optional<kernels::SparseRows> stored_run(std::span<const RowIndex> rows) const;

  /// Starts loading the rows that follow rows[i]. The hardware cannot foresee shuffled rows.
  void prefetch(std::span<const RowIndex> rows, std::size_t i) const {
    if (i + 4 * kRowsAhead >= rows.size()) return;
    const RowIndex row = rows[i + kRowsAhead];
    if (sparse_ == nullptr) return prefetch_bytes(dense_bytes_ + row * row_bytes_, row_bytes_);
    const auto* start = &sparse_->starts[rows[i + 4 * kRowsAhead]];
    prefetch_line(start);
    prefetch_line(start + 1);
    const kernels::FeatureRow entries = stored_entries(row);
    // Most rows then take the same number of rounds, which the processor can predict.
    const std::size_t count =
        std::min(std::max(entries.count, mean_entries_), kMostBytes / sizeof(float));
    for (std::size_t at = 0; at < count + kAlignedFloats - 1; at += kAlignedFloats) {
      prefetch_line(entries.indices + at);
      prefetch_line(entries.values + at);
    }
  }

 private:
  static constexpr std::size_t kRowsAhead = 4;
  static constexpr std::size_t kMostBytes = 1024;  // By then the hardware has taken over.

  static void prefetch_bytes(const void* start, std::size_t bytes) {
    const auto* first = static_cast<const char*>(start);
    for (std::size_t at = 0; at < std::min(bytes, kMostBytes) + kAlignment - 1; at += kAlignment) {
      prefetch_line(first + at);
    }
  }

  kernels::FeatureRow stored_entries(RowIndex row) const {
    const std::size_t first = sparse_->starts[row];
    return {sparse_->indices.data() + first, sparse_->values.data() + first,
            sparse_->starts[row + 1] - first};
  }
  kernels::FeatureRow assemble(RowIndex row, Scratch& scratch) const;
  kernels::FeatureRow merge_centred(const kernels::FeatureRow& entries, Scratch& scratch) const;

  const Examples& examples_;
  std::size_t columns_ = 0;
  const SparseMatrix* sparse_ = nullptr;
  std::size_t mean_entries_ = 0;
  const char* dense_bytes_ = nullptr;
  std::size_t row_bytes_ = 0;
  std::size_t plane_ = 1;  // Features that share their scaling.

  Scaling scaling_;
  const float* scale_ = nullptr;        // Null if the values are used as stored.
  std::vector<std::uint32_t> centred_;  // The columns with a centre, in rising order.
};

/// Whether rows are mostly words, or have few of very many columns.
bool has_rare_features(const RowReader& reader);

/// How many of these rows it takes to tell as much as one row would if all weighed the same (Kish
/// 1965). It is 1 for equal weights, and the number of rows if one has all the weight.
double design_effect(const Examples& examples, std::span<const RowIndex> rows);

/// A Scratch for each thread of a pool, made when that thread first asks.
class ScratchForThreads {
 public:
  ScratchForThreads(const RowReader& reader, const ThreadPool& pool)
      : reader_(reader), scratch_(pool.threads()) {}

  RowReader::Scratch& operator[](int thread) {
    return scratch_[thread] ? *scratch_[thread] : scratch_[thread].emplace(reader_);
  }

 private:
  const RowReader& reader_;
  std::vector<std::optional<RowReader::Scratch>> scratch_;
};

}  // namespace schuss
