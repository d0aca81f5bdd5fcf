// A tensor as sparse models use it, and a record of the rows that a batch has touched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "schuss/base/buffer.h"
#include "schuss/kernels/feature_rows.h"
#include "schuss/optim/layout.h"

namespace schuss {

using kernels::FeatureRow;

/// One tensor's memory, seen as [feature][output]: a row of `width` weights for each feature.
struct WeightTable {
  /// `tensor_index` counts in layout.tensors(). `row_width` must divide the tensor's size.
  WeightTable(const Layout& layout, std::size_t tensor_index, std::size_t row_width);

  std::size_t tensor;
  std::size_t offset;
  std::size_t size;
  std::size_t width;
  bool penalised;
};

/// A batch's summed gradient, which knows where it may be other than zero.
class SparseGradient {
 public:
  explicit SparseGradient(const Layout& layout);

  std::span<float> values() { return values_; }

  void touch(const WeightTable& table, const FeatureRow& x);
  /// The rows from `first` up to `end`, of a table that has been touched.
  void touch_run(const WeightTable& table, std::uint32_t first, std::uint32_t end);
  void touch_all();

  /// The Euclidean norm.
  double norm();

  /// Calls `take(i, value, penalised)` for each touched value, and leaves all at zero. A value that
  /// was touched several times may come again, as 0.
  template <class Take>
  void drain(const Take& take) {
    for_each_run([&](std::size_t first, std::size_t count, bool penalised) {
      float* values = values_.data();
      // Each i stands alone, which the compiler cannot see through `take`.
#ifndef __clang__
#pragma GCC ivdep
#endif
      for (std::size_t i = first; i < first + count; ++i) {
        take(i, values[i], penalised);
        values[i] = 0;
      }
    });
    for (Touched& part : parts_) {
      part.whole = false;
      part.rows.clear();
    }
  }

 private:
  struct Touched {
    WeightTable table;
    bool trained;
    bool whole = false;
    std::vector<std::uint32_t> rows;
  };

  template <class Run>
  void for_each_run(const Run& run) const {
    for (const auto& [table, trained, whole, rows] : parts_) {
      if (whole) {
        run(table.offset, table.size, table.penalised);
      } else if (table.width == 1) {
        for (const std::size_t row : rows) run(table.offset + row, 1, table.penalised);
      } else {
        for (const std::size_t row : rows) {
          run(table.offset + row * table.width, table.width, table.penalised);
        }
      }
    }
  }

  Buffer<float> values_;
  std::vector<Touched> parts_;  // One for each tensor.
};

}  // namespace schuss
