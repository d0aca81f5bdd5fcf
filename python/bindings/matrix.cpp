#include "matrix.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "schuss/base/limits.h"
#include "schuss/base/prefetch.h"
#include "schuss/base/text.h"
#include "schuss/data/sparse_rows.h"
#include "schuss/kernels/checks.h"
#include "schuss/kernels/multiply.h"

namespace schuss::python {
namespace {

constexpr std::size_t kTaskValues = 1 << 16;

// Calls `use` with a pointer to the array's values, which are of one of two types.
template <class First, class Second, class Use>
auto with_values(const AnyArray& array, const Use& use) {
  if (array.dtype() == nb::dtype<First>()) return use(static_cast<const First*>(array.data()));
  if (array.dtype() != nb::dtype<Second>()) throw nb::type_error("an array has the wrong type");
  return use(static_cast<const Second*>(array.data()));
}

// Room for values that are all about to be written. Zeroed pages would be a tenth of a short fit,
// so it comes from the heap, unless it is large enough to need a Buffer's huge pages.
std::shared_ptr<float[]> room_for(std::size_t count) {
  if (count < (1 << 21)) return std::make_unique_for_overwrite<float[]>(count);
  const auto buffer = std::make_shared<Buffer<float>>(count);
  return {buffer, buffer->data()};
}

// Checks values as it converts them, on any thread, and remembers the largest.
class Intake {
 public:
  explicit Intake(bool allow_nan) : allow_nan_(allow_nan) {}

  // Both write `count` values as floats, unless `to` is null, and say whether all are usable.
  bool take(const float* from, std::ptrdiff_t stride, std::size_t count, float* to) {
    if (to == nullptr) return admit(kernels::largest_magnitude(from, count), from, count);
    return admit(kernels::copy_floats(from, stride, count, to), to, count);
  }
  bool take(const double* from, std::ptrdiff_t stride, std::size_t count, float* to) {
    return admit(kernels::narrow(from, stride, count, to), to, count);
  }

  // None if there was a NaN.
  std::optional<float> largest() const {
    return std::isfinite(largest_) ? std::optional<float>(largest_) : std::nullopt;
  }

 private:
  bool admit(float size, const float* values, std::size_t count) {
    if (std::isnan(size)) size = HUGE_VALF;
    for (float known = largest_; known < size && !largest_.compare_exchange_weak(known, size);) {
    }
    return std::isfinite(size) || (allow_nan_ && kernels::all_usable(values, count, true));
  }

  bool allow_nan_;
  std::atomic<float> largest_ = 0;
};

[[noreturn]] void refuse_value(double value, std::size_t row, std::size_t column) {
  if (std::isnan(value)) {
    throw Error(
        "Input X contains NaN, at row {}, column {}; fill it in, or pass a data frame, which may "
        "have missing values",
        row, column);
  }
  throw Error("Input X contains infinity or a value too large for float32: {} at row {}, column {}",
              value, row, column);
}

DenseMatrix dense_rows(const AnyArray& array, std::size_t top, std::size_t rows, bool allow_nan,
                       ThreadPool& pool) {
  const std::size_t columns = array.shape(1);
  const std::ptrdiff_t down = array.stride(0);
  const std::ptrdiff_t across = columns == 1 ? 1 : array.stride(1);
  const bool contiguous = across == 1 && (array.shape(0) == 1 || std::cmp_equal(down, columns));
  const bool shared = contiguous && array.dtype() == nb::dtype<float>();
  const auto copy = room_for(shared ? 0 : rows * columns);
  Intake intake(allow_nan);
  with_values<float, double>(array, [&](const auto* values) {
    const auto at = [&](std::size_t row, std::size_t column) {
      return values + static_cast<std::ptrdiff_t>(top + row) * down +
             static_cast<std::ptrdiff_t>(column) * across;
    };
    const auto take = [&](std::size_t row, std::size_t column, std::size_t count) {
      return intake.take(at(row, column), across, count,
                         shared ? nullptr : &copy[row * columns + column]);
    };
    // For an array that is stored by columns, as a data frame's is.
    const auto take_by_columns = [&](std::size_t first, std::size_t count) {
      const auto band = room_for(columns * count);
      for (std::size_t column = 0; column < columns; ++column) {
        // The hardware cannot foresee the jump to the next column.
        const auto* next = at(first, std::min(column + 1, columns - 1));
        for (std::size_t i = 0; i < count; i += kAlignment / sizeof *next) prefetch_line(next + i);
        if (!intake.take(at(first, column), 1, count, &band[column * count])) return false;
      }
      kernels::transpose(columns, count, band.get(), count, &copy[first * columns], columns);
      return true;
    };
    pool.run_ranges(rows, rows_for_a_task(columns), [&](std::size_t first, std::size_t count) {
      if (contiguous ? take(first, 0, count * columns) : down == 1 && take_by_columns(first, count))
        return;
      for (std::size_t row = first; row < first + count; ++row) {
        if (take(row, 0, columns)) continue;
        std::size_t column = 0;
        while (take(row, column, 1)) ++column;
        refuse_value(*at(row, column), row, column);
      }
    });
  });
  DenseMatrix matrix = {rows, columns,
                        shared ? share<float>(array, top * columns, rows * columns)
                               : Array<float>({copy.get(), rows * columns}, copy),
                        intake.largest()};
  if (array.dtype() == nb::dtype<double>()) {
    const double* first =
        static_cast<const double*>(array.data()) + static_cast<std::ptrdiff_t>(top) * down;
    matrix.unrounded = {{std::make_shared<AnyArray>(array), first}, down, across};
  }
  return matrix;
}

// SciPy allows a row's entries in any order, and adds up those of one column.
SparseMatrix in_canonical_order(const SparseMatrix& matrix, ThreadPool& pool) {
  const RowWriter write = [&](std::size_t row, std::vector<SparseEntry>& out) {
    const std::size_t first = out.size();
    for (std::size_t k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
      out.push_back({matrix.indices[k], matrix.values[k]});
    }
    std::ranges::sort(std::span(out).subspan(first), {}, &SparseEntry::index);
    std::size_t last = first;
    for (std::size_t k = first + 1; k < out.size(); ++k) {
      if (out[k].index == out[last].index) {
        out[last].value += out[k].value;
      } else {
        out[++last] = out[k];
      }
    }
    out.resize(std::min(out.size(), last + 1));
  };
  SparseMatrix ordered = build_sparse(matrix.rows, matrix.columns, write, pool);
  if (matrix.unrounded.empty()) return ordered;
  Buffer<double> sums(ordered.values.size());
  pool.run_ranges(matrix.rows, 1024, [&](std::size_t first, std::size_t count) {
    const std::uint32_t* const indices = ordered.indices.data();
    for (std::size_t row = first; row < first + count; ++row) {
      for (std::size_t k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
        const auto* const place = std::lower_bound(
            indices + ordered.starts[row], indices + ordered.starts[row + 1], matrix.indices[k]);
        sums[place - indices] += matrix.unrounded[k];
      }
    }
  });
  ordered.unrounded = std::move(sums);
  return ordered;
}

// Checks the indices of some rows, and says whether they rise within each.
bool is_canonical(const SparseMatrix& matrix, const Share& rows) {
  const std::size_t first = matrix.starts[rows.first];
  const std::uint32_t* index = matrix.indices.data();
  auto [largest, falls] = kernels::survey_indices(index + first, matrix.starts[rows.end()] - first);
  if (largest >= matrix.columns) {
    throw Error("X is a damaged sparse matrix: it has {} columns, and an index of {}",
                matrix.columns, static_cast<std::int32_t>(largest));
  }
  for (std::size_t row = rows.first; row < rows.end(); ++row) {
    const std::size_t k = matrix.starts[row];
    if (k > first && k < matrix.starts[row + 1] && index[k] <= index[k - 1]) --falls;
  }
  return falls == 0;
}

[[noreturn]] void refuse_starts() {
  throw Error("X is a damaged sparse matrix: its indptr does not match its entries");
}

template <class Start>
SparseMatrix sparse_rows(std::span<const Start> starts, const Vector<std::int32_t>& indices,
                         const AnyArray& values, std::size_t columns, ThreadPool& pool) {
  if (starts.front() < 0 || !std::ranges::is_sorted(starts) ||
      std::cmp_greater(starts.back(), indices.size())) {
    refuse_starts();
  }
  const std::size_t top = starts.front();
  const std::size_t entries = starts.back() - top;
  Buffer<std::uint64_t> own_starts(starts.size());
  std::ranges::transform(starts, own_starts.begin(),
                         [=](std::size_t start) { return start - top; });
  SparseMatrix matrix = {starts.size() - 1, columns, std::move(own_starts),
                         share<std::uint32_t>(indices, top, entries)};
  const bool shared = values.dtype() == nb::dtype<float>();
  const auto copy = room_for(shared ? 0 : entries);
  const std::size_t tasks = std::min(matrix.rows, divide_up(entries, kTaskValues));
  std::vector<int> disorder(tasks);
  Intake intake(false);
  pool.run(tasks, [&](std::size_t task, int /*thread*/) {
    const Share rows(matrix.rows, tasks, task);
    const std::size_t first = matrix.starts[rows.first];
    const std::size_t end = matrix.starts[rows.end()];
    if (first == end) return;
    disorder[task] = is_canonical(matrix, rows) ? 0 : 1;
    with_values<float, double>(values, [&](const auto* from) {
      const auto take = [&](std::size_t k, std::size_t count) {
        return intake.take(from + top + k, 1, count, shared ? nullptr : &copy[k]);
      };
      if (take(first, end - first)) return;
      std::size_t k = first;
      while (take(k, 1)) ++k;
      refuse_value(from[top + k],
                   std::ranges::upper_bound(matrix.starts, k) - matrix.starts.begin() - 1,
                   matrix.indices[k]);
    });
  });
  matrix.values =
      shared ? share<float>(values, top, entries) : Array<float>({copy.get(), entries}, copy);
  matrix.largest = intake.largest();
  if (!shared) matrix.unrounded = share<double>(values, top, entries);
  return std::ranges::count(disorder, 1) == 0 ? matrix : in_canonical_order(matrix, pool);
}

template <class Start>
Matrix sparse_matrix(const Vector<Start>& starts, const Vector<std::int32_t>& indices,
                     const AnyArray& values, std::size_t columns) {
  if (starts.size() < 2 || columns == 0) throw Error("X must have rows and columns");
  check_size(starts.size() - 1, columns);
  const std::span all(starts.data(), starts.size());
  if (all.front() != 0 || !std::cmp_equal(all.back(), indices.size()) ||
      indices.size() != values.size()) {
    refuse_starts();
  }
  return {all.size() - 1, columns, values.size(),
          [=](std::size_t first, std::size_t count, ThreadPool& pool) -> Dataset {
            return {"X", sparse_rows<Start>({starts.data() + first, count + 1}, indices, values,
                                            columns, pool)};
          }};
}

void bind_matrices(nb::module_& module) {
  nb::class_<Matrix>(module, "Matrix")
      .def_static("dense", dense_matrix)
      .def_static("sparse", sparse_matrix<std::int64_t>)
      .def_static("sparse", sparse_matrix<std::int32_t>)
      .def("whole", &Matrix::whole);
}

const Feature kMatrices(bind_matrices);

}  // namespace

Dataset Matrix::whole(int threads) const {
  if (values < kTaskValues) return take(0, rows, *BorrowedPool(1));
  return without_gil(threads, [&](ThreadPool& pool) { return take(0, rows, pool); });
}

Matrix dense_matrix(const AnyArray& array, bool allow_nan) {
  if (array.ndim() != 2 || array.size() == 0) throw Error("X must have rows and columns");
  check_size(array.shape(0), array.shape(1));
  return {array.shape(0), array.shape(1), array.size(),
          [=](std::size_t first, std::size_t count, ThreadPool& pool) -> Dataset {
            return {"X", dense_rows(array, first, count, allow_nan, pool)};
          }};
}

void check_size(std::size_t rows, std::size_t columns) {
  if (rows <= limits::kRows && columns <= limits::kFeatures) return;
  throw Error("X has {} rows and {} columns, and the limits are {} and {}", with_commas(rows),
              with_commas(columns), with_commas(limits::kRows), with_commas(limits::kFeatures));
}

}  // namespace schuss::python
