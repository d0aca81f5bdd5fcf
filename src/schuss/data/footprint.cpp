#include "schuss/data/footprint.h"

#include <algorithm>

#include "schuss/data/dataset_parts.h"

namespace schuss {
namespace {

// A row's class, weight and places in lists.
constexpr std::size_t kBookkeeping = 24;
// Floats that a row of few columns may grow by: piecewise-linear bins, and indicators while rows
// stay dense.
constexpr std::size_t kBinFeatures = 160;
constexpr std::size_t kDenseFeatures = 256;

struct ByteCounter {
  std::size_t bytes = 0;

  void shape(const auto& /*holder*/) {}
  void operator()(const auto& /*part*/) {}
  template <class T>
  void operator()(const Array<T>& values) {
    bytes += values.size() * sizeof(T);
  }
};

// The bytes that preprocessing adds to a data set of `stored` bytes.
struct EncodedBytes {
  std::size_t stored;

  static std::size_t bins(std::size_t rows, std::size_t columns) {
    return rows * sizeof(float) * std::min(kBinFeatures, 24 * columns);
  }

  std::size_t operator()(const Images& /*images*/) const { return 0; }
  std::size_t operator()(const DenseMatrix& matrix) const {
    return stored + bins(matrix.rows, matrix.columns);
  }
  std::size_t operator()(const SparseMatrix& matrix) const {
    if (matrix.columns > 1024) return stored / 2;
    const std::size_t as_fields = matrix.rows * matrix.columns * sizeof(float);
    return std::max(as_fields, 2 * stored + bins(matrix.rows, matrix.columns));
  }
  std::size_t operator()(const Table& table) const {
    if (std::ranges::none_of(table.columns, &Column::has_texts)) {
      return stored / 2 + bins(table.rows, table.columns.size());
    }
    return 4 * stored + table.rows * sizeof(float) * kDenseFeatures;
  }
  // A template makes a few dozen features of each token, and more for each further column.
  std::size_t operator()(const Sentences& sentences) const {
    const std::size_t features = 18 + 14 * std::max<std::size_t>(sentences.columns, 1);
    return stored + sentences.tokens() * features * sizeof(std::uint32_t);
  }
};

}  // namespace

Footprint footprint_of(const Dataset& data) {
  Dataset view = data;
  ByteCounter counter;
  DatasetParts{counter}(view);
  return {counter.bytes, counter.bytes + std::visit(EncodedBytes{counter.bytes}, data.features) +
                             data.rows() * kBookkeeping};
}

}  // namespace schuss
