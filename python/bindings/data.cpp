// A Dataset from arrays. What already has the library's type and order is checked, and not copied.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "bindings.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/data/dataset.h"
#include "schuss/data/sparse_rows.h"

namespace schuss::python {
namespace {

using AnyArray = nb::ndarray<nb::ro, nb::device::cpu>;

constexpr std::size_t kTaskValues = 1 << 16;

// Calls `use` with a pointer to the array's values, which are of one of two types.
template <class First, class Second, class Use>
auto with_values(const AnyArray& array, const Use& use) {
  if (array.dtype() == nb::dtype<First>()) return use(static_cast<const First*>(array.data()));
  if (array.dtype() != nb::dtype<Second>()) throw nb::type_error("an array has the wrong type");
  return use(static_cast<const Second*>(array.data()));
}

// Writes `count` values as floats, unless `to` is null, and says whether all of them are usable.
template <class T>
bool narrow(const T* from, std::ptrdiff_t stride, std::size_t count, float* to, bool allow_nan) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  const auto in_range = [=](const float* values) {
    unsigned beyond = 0;
    unsigned missing = 0;
    for (std::size_t i = 0; i < count; ++i) {
      beyond |= static_cast<unsigned>(std::abs(values[i]) > kLargest);
      missing |= static_cast<unsigned>(values[i] != values[i]);
    }
    return beyond == 0 && (allow_nan || missing == 0);
  };
  if constexpr (std::is_same_v<T, float>) {
    if (to == nullptr) return in_range(from);
  }
  if (stride == 1) {
    for (std::size_t i = 0; i < count; ++i) to[i] = static_cast<float>(from[i]);
  } else {
    for (std::size_t i = 0; i < count; ++i, from += stride) to[i] = static_cast<float>(*from);
  }
  return in_range(to);
}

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

void check_size(std::size_t rows, std::size_t columns) {
  if (rows <= limits::kRows && columns <= limits::kFeatures) return;
  throw Error("X has {} rows and {} columns, and the limits are {} and {}", with_commas(rows),
              with_commas(columns), with_commas(limits::kRows), with_commas(limits::kFeatures));
}

DenseMatrix dense_matrix(const AnyArray& array, bool allow_nan, ThreadPool& pool) {
  const std::size_t rows = array.shape(0);
  const std::size_t columns = array.shape(1);
  check_size(rows, columns);
  const std::ptrdiff_t down = array.stride(0);
  const std::ptrdiff_t across = columns == 1 ? 1 : array.stride(1);
  const bool contiguous = across == 1 && (rows == 1 || std::cmp_equal(down, columns));
  const bool shared = contiguous && array.dtype() == nb::dtype<float>();
  Buffer<float> copy(shared ? 0 : rows * columns);
  with_values<float, double>(array, [&](const auto* values) {
    const auto take = [&](std::size_t row, std::size_t column, std::size_t count) {
      return narrow(values + row * down + column * across, across, count,
                    shared ? nullptr : &copy[row * columns + column], allow_nan);
    };
    pool.run_ranges(rows, rows_for_a_task(columns), [&](std::size_t first, std::size_t count) {
      if (contiguous && take(first, 0, count * columns)) return;
      for (std::size_t row = first; row < first + count; ++row) {
        if (take(row, 0, columns)) continue;
        std::size_t column = 0;
        while (take(row, column, 1)) ++column;
        refuse_value(*(values + row * down + column * across), row, column);
      }
    });
  });
  return {rows, columns, shared ? share<float>(array) : Array<float>(std::move(copy))};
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
  return build_sparse(matrix.rows, matrix.columns, write, pool);
}

SparseMatrix sparse_matrix(const Vector<std::int64_t>& starts, const Vector<std::int32_t>& indices,
                           const AnyArray& values, std::size_t columns, ThreadPool& pool) {
  SparseMatrix matrix = {starts.size() - 1, columns, share<std::uint64_t>(starts),
                         share<std::uint32_t>(indices)};
  check_size(matrix.rows, columns);
  if (matrix.starts[0] != 0 || !std::ranges::is_sorted(matrix.starts) ||
      matrix.starts[matrix.rows] != indices.size() || indices.size() != values.size()) {
    throw Error("X is a damaged sparse matrix: its indptr does not match its entries");
  }
  const bool shared = values.dtype() == nb::dtype<float>();
  Buffer<float> copy(shared ? 0 : values.size());
  const std::size_t tasks = std::min(matrix.rows, divide_up(values.size(), kTaskValues));
  std::vector<std::size_t> disorder(tasks);
  pool.run(tasks, [&](std::size_t task, int /*thread*/) {
    const Share rows(matrix.rows, tasks, task);
    const std::size_t first = matrix.starts[rows.first];
    const std::size_t end = matrix.starts[rows.end()];
    if (first == end) return;
    // In a canonical matrix, an index fails to rise only where a row starts.
    const std::uint32_t* index = matrix.indices.data();
    std::uint32_t falls = 0;
    std::uint32_t largest = index[first];
    for (std::size_t k = first + 1; k < end; ++k) {
      falls += static_cast<std::uint32_t>(index[k] <= index[k - 1]);
      largest = std::max(largest, index[k]);
    }
    for (std::size_t row = rows.first; row < rows.end(); ++row) {
      const std::size_t k = matrix.starts[row];
      if (k > first && k < matrix.starts[row + 1] && index[k] <= index[k - 1]) --falls;
    }
    disorder[task] = falls;
    if (largest >= columns) {
      throw Error("X is a damaged sparse matrix: it has {} columns, and an index of {}", columns,
                  static_cast<std::int32_t>(largest));
    }
    with_values<float, double>(values, [&](const auto* from) {
      const auto take = [&](std::size_t k, std::size_t count) {
        return narrow(from + k, 1, count, shared ? nullptr : &copy[k], false);
      };
      if (take(first, end - first)) return;
      std::size_t k = first;
      while (take(k, 1)) ++k;
      refuse_value(from[k], std::ranges::upper_bound(matrix.starts, k) - matrix.starts.begin() - 1,
                   index[k]);
    });
  });
  matrix.values = shared ? share<float>(values) : Array<float>(std::move(copy));
  const bool canonical = std::ranges::all_of(disorder, [](std::size_t n) { return n == 0; });
  return canonical ? matrix : in_canonical_order(matrix, pool);
}

Column column_of_numbers(std::string name, const Vector<double>& values, ColumnUse use) {
  Column column = {std::move(name), use, share<double>(values)};
  const double* found =
      std::ranges::find_if(column.numbers, [](double x) { return std::isinf(x); });
  if (found != column.numbers.end()) {
    throw Error("Input X contains infinity, at row {} of the column {}",
                found - column.numbers.begin(), quote(column.name));
  }
  return column;
}

// Each code is a place in `entries`.
Column column_of_texts(std::string name, const Vector<std::uint32_t>& codes,
                       const std::vector<std::string>& entries, ColumnUse use) {
  Column column = {std::move(name), use, {}, Texts::from(entries)};
  Buffer<std::uint32_t> own(codes.size());
  for (std::size_t row = 0; row < own.size(); ++row) {
    if (codes.data()[row] >= entries.size()) throw nb::index_error("a code has no entry");
    own[row] = column.texts.codes[codes.data()[row]];
  }
  column.texts.codes = std::move(own);
  return column;
}

// The layout is that of the file which DataFrame.to_csv would write, so that the command line can
// apply a model that was trained here.
Dataset dataset_of_table(std::size_t rows, std::vector<Column> columns) {
  check_size(rows, columns.size());
  Dataset data = {"X"};
  data.layout.has_header = true;
  for (const Column& column : columns) {
    if (column.numbers.size() + column.texts.codes.size() != rows) {
      throw Error("the column {} does not have {} rows", quote(column.name), rows);
    }
    const bool texts = column.has_texts() || column.use == ColumnUse::kDate;
    data.layout.fields.push_back(
        {column.name, texts ? FileLayout::Role::kTexts : FileLayout::Role::kNumbers});
  }
  data.features = Table{rows, std::move(columns)};
  return data;
}

Dataset dataset_of_array(const AnyArray& array, bool allow_nan, int threads) {
  if (array.ndim() != 2 || array.size() == 0) throw Error("X must have rows and columns");
  if (array.size() < kTaskValues) return {"X", dense_matrix(array, allow_nan, *BorrowedPool(1))};
  return {"X", without_gil(threads,
                           [&](ThreadPool& pool) { return dense_matrix(array, allow_nan, pool); })};
}

// `pixels` has an image in each row, and is contiguous if it holds bytes.
Dataset dataset_of_images(const AnyArray& pixels, std::size_t channels, std::size_t height,
                          std::size_t width, int threads) {
  Images images = {pixels.shape(0), {channels, height, width}};
  if (pixels.dtype() == nb::dtype<std::uint8_t>()) {
    check_size(images.rows, images.shape.size());
    images.pixels = share<std::uint8_t>(pixels);
  } else {
    images.pixels = std::get<DenseMatrix>(dataset_of_array(pixels, false, threads).features).values;
  }
  return {"X", std::move(images)};
}

Dataset dataset_of_sparse(const Vector<std::int64_t>& starts, const Vector<std::int32_t>& indices,
                          const AnyArray& values, std::size_t columns, int threads) {
  if (starts.size() < 2 || columns == 0) throw Error("X must have rows and columns");
  return {"X", without_gil(threads, [&](ThreadPool& pool) {
            return sparse_matrix(starts, indices, values, columns, pool);
          })};
}

void check_length(const Dataset& data, std::size_t length, std::string_view what) {
  if (length == data.rows()) return;
  throw Error("Found input variables with inconsistent numbers of samples: X has {}, and {} has {}",
              data.rows(), what, length);
}

// `texts` says that a file would have words for these labels, though they have no `names` here.
void set_labels(Dataset& data, const Vector<double>& values, std::vector<std::string> names,
                const std::string& name, bool texts) {
  check_length(data, values.size(), "y");
  Labels labels = {name, share<double>(values), std::move(names)};
  const auto named = static_cast<double>(labels.names.size());
  for (const double& value : labels.values) {
    if (named > 0 ? value >= 0 && value < named : std::isfinite(static_cast<float>(value)))
      continue;
    throw Error("Input y contains {}, at row {}",
                std::isnan(value) ? "NaN" : "infinity or a value too large for float32",
                &value - labels.values.begin());
  }
  if (!data.layout.fields.empty()) {
    data.layout.fields.push_back(
        {name, named > 0 || texts ? FileLayout::Role::kTextLabel : FileLayout::Role::kNumberLabel});
  }
  data.labels = std::move(labels);
}

void set_weights(Dataset& data, const Vector<float>& weights) {
  check_length(data, weights.size(), "sample_weight");
  data.weights = share<float>(weights);
  for (const float& weight : data.weights) {
    if (weight >= 0 && std::isfinite(weight)) continue;
    throw Error("sample_weight must be finite and not negative, but row {} has {}",
                &weight - data.weights.begin(), weight);
  }
  if (std::ranges::max(data.weights) == 0) {
    throw Error("Sample weights must contain at least one non-zero number.");
  }
}

void bind_data(nb::module_& module) {
  nb::enum_<ColumnUse>(module, "ColumnUse")
      .value("AUTO", ColumnUse::kAuto)
      .value("NUMBER", ColumnUse::kNumber)
      .value("DATE", ColumnUse::kDate)
      .value("CATEGORY", ColumnUse::kCategory)
      .value("TEXT", ColumnUse::kText);
  nb::class_<Column>(module, "Column")
      .def_static("of_numbers", column_of_numbers)
      .def_static("of_texts", column_of_texts);
  nb::class_<Dataset>(module, "Dataset")
      .def_static("of_array", dataset_of_array)
      .def_static("of_images", dataset_of_images)
      .def_static("of_sparse", dataset_of_sparse)
      .def_static("of_table", dataset_of_table)
      .def("set_labels", set_labels, nb::arg(), nb::arg(), nb::arg(), nb::arg("texts") = false)
      .def("set_weights", set_weights)
      .def_prop_ro("rows", &Dataset::rows);
}

const Feature kData(bind_data);

}  // namespace
}  // namespace schuss::python
