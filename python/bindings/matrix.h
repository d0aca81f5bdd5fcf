// A caller's dense or sparse matrix, which is checked and converted only as its rows are taken.
#pragma once

#include <functional>

#include "bindings.h"
#include "schuss/data/dataset.h"

namespace schuss::python {

using AnyArray = nb::ndarray<nb::ro, nb::device::cpu>;

struct Matrix {
  std::size_t rows;
  std::size_t columns;
  std::size_t values;  ///< How many are stored.
  /// What already has the library's type and order is not copied. Messages count rows from `first`.
  std::function<Dataset(std::size_t first, std::size_t count, ThreadPool& pool)> take;

  /// Needs the GIL.
  Dataset whole(int threads) const;
};

/// Of floats or doubles, in any layout.
Matrix dense_matrix(const AnyArray& array, bool allow_nan);

/// Throws Error if a data set of this shape is past the limits.
void check_size(std::size_t rows, std::size_t columns);

}  // namespace schuss::python
