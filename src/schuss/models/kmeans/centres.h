// Squared distances from rows to centres, as |x|^2 - 2 x.c + |c|^2, which is a matrix product.
// A distance so small beside those terms that rounding would blur it is worked out again directly.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "schuss/base/thread_pool.h"
#include "schuss/kernels/rows.h"
#include "schuss/models/row_reader.h"

namespace schuss::kmeans {

/// A centre's place, and its squared distance.
using Nearest = kernels::Least;

class Centres {
 public:
  /// The reader and the pool must outlive it.
  Centres(const RowReader& reader, std::size_t count, ThreadPool& pool);

  /// `centres` is [centre][feature], and must stay as it is while distances are measured.
  void set(const float* centres);

  /// Calls `use(first, distances)` on any thread for each run of rows, from rows[first]. The
  /// distances are [row][centre].
  void measure(std::span<const RowIndex> rows,
               const std::function<void(std::size_t, std::span<const float>)>& use);

  /// Ties go to the first centre.
  void find_nearest(std::span<const RowIndex> rows, std::span<Nearest> nearest);

 private:
  struct Tile {
    Buffer<float> rows;       // [row][feature], for dense data.
    Buffer<float> distances;  // [row][centre]
  };

  void measure_dense(std::span<const RowIndex> rows, Tile& tile) const;
  void measure_sparse(std::span<const RowIndex> rows, Tile& tile,
                      RowReader::Scratch& scratch) const;
  void refine(std::span<const RowIndex> rows, std::span<float> distances,
              RowReader::Scratch& scratch);
  double exact_distance(const kernels::FeatureRow& x, std::size_t centre);

  const RowReader& reader_;
  std::size_t count_;
  ThreadPool& pool_;
  std::size_t tile_rows_;
  // Dense rows are measured from the first centre, or data far from zero would cancel to noise.
  Buffer<float> origin_;
  Buffer<float> shifted_;  // -2 (c - origin), as [centre][feature].
  Buffer<float> table_;    // The same as [feature][centre].
  Buffer<float> norms_;    // |c - origin|^2
  const float* centres_ = nullptr;
  std::vector<std::atomic<double>> exact_norms_;  // |c|^2, or -1 until it is needed.
  std::vector<Tile> tiles_;
  ScratchForThreads scratch_;
};

}  // namespace schuss::kmeans
