// A Dataset from tables and images, and its labels and weights.
#include <nanobind/stl/map.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "matrix.h"
#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/data/row_runs.h"
#include "schuss/io/table/frame.h"
#include "schuss/io/table/label_column.h"
#include "schuss/kernels/checks.h"
#include "schuss/pipeline/predictor.h"

namespace schuss::python {
namespace {

// An infinity is a missing value, as in a file, except among numbers that are taken as they are.
Column column_of_numbers(std::string name, const Vector<double>& values, ColumnUse use) {
  Column column = {std::move(name), use, share<double>(values)};
  if (std::isfinite(kernels::survey_numbers(values.data(), values.size()).largest)) return column;
  const auto is_infinite = [](double x) { return std::isinf(x); };
  if (use == ColumnUse::kNumber) {
    throw Error("Input X contains infinity, at row {} of the column {}",
                std::ranges::find_if(column.numbers, is_infinite) - column.numbers.begin(),
                quote(column.name));
  }
  Buffer<double> finite(values.size());
  std::ranges::replace_copy_if(column.numbers, finite.begin(), is_infinite, std::nan(""));
  column.numbers = std::move(finite);
  return column;
}

// Each code is a place in `entries`.
Column column_of_texts(std::string name, const Vector<std::uint32_t>& codes,
                       std::vector<std::string> entries, ColumnUse use) {
  for (std::string& entry : entries) entry = std::string(trim_cell(entry));
  Column column = {std::move(name), use, {}, Texts::from(entries)};
  Buffer<std::uint32_t> own(codes.size());
  for (std::size_t row = 0; row < own.size(); ++row) {
    if (codes.data()[row] >= entries.size()) throw nb::index_error("a code has no entry");
    own[row] = column.texts.codes[codes.data()[row]];
  }
  column.texts.codes = std::move(own);
  return column;
}

// Objects that are not strings go through `text_of`. Entries may repeat, so it is enough to
// remember a recent object for each hash, which a string keeps with it.
Column column_of_objects(std::string name, const nb::list& objects, const nb::callable& text_of,
                         ColumnUse use) {
  struct Recent {
    PyObject* object = nullptr;
    Py_hash_t hash = 0;
    std::uint32_t code = 0;
  };
  std::vector<Recent> recent(std::bit_ceil(std::min<std::size_t>(objects.size(), 1 << 13)));
  Buffer<std::uint32_t> codes(objects.size());
  std::vector<std::uint64_t> ends;
  std::string bytes;
  for (std::size_t row = 0; const nb::handle object : objects) {
    const bool is_text = PyUnicode_CheckExact(object.ptr());
    const Py_hash_t hash =
        is_text ? PyObject_Hash(object.ptr()) : std::bit_cast<Py_hash_t>(object.ptr()) >> 4;
    Recent& slot = recent[hash & (recent.size() - 1)];
    if (slot.object != object.ptr() &&
        !(is_text && slot.object != nullptr && slot.hash == hash &&
          PyUnicode_CheckExact(slot.object) && PyUnicode_Compare(slot.object, object.ptr()) == 0)) {
      slot = {object.ptr(), hash, static_cast<std::uint32_t>(ends.size())};
      const nb::object text = is_text ? nb::borrow(object) : text_of(object);
      bytes += trim_cell(utf8_of(text));
      ends.push_back(bytes.size());
    }
    codes[row++] = slot.code;
  }
  return {std::move(name),
          use,
          {},
          {std::move(codes), Buffer<std::uint64_t>(ends), Buffer<char>(bytes)}};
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

// `pixels` has an image in each row, and is contiguous if it holds bytes.
Dataset dataset_of_images(const AnyArray& pixels, std::size_t channels, std::size_t height,
                          std::size_t width, int threads) {
  Images images = {pixels.shape(0), {channels, height, width}};
  if (pixels.dtype() == nb::dtype<std::uint8_t>()) {
    check_size(images.rows, images.shape.size());
    images.pixels = share<std::uint8_t>(pixels);
  } else {
    images.pixels =
        std::get<DenseMatrix>(dense_matrix(pixels, false).whole(threads).features).values;
  }
  return {"X", std::move(images)};
}

void check_length(const Dataset& data, std::size_t length, std::string_view what) {
  if (length == data.rows()) return;
  throw Error("Found input variables with inconsistent numbers of samples: X has {}, and {} has {}",
              data.rows(), what, length);
}

void attach_label_field(Dataset& data, Labels labels, bool texts) {
  if (!data.layout.fields.empty()) {
    data.layout.fields.push_back(
        {labels.name, texts ? FileLayout::Role::kTextLabel : FileLayout::Role::kNumberLabel});
  }
  data.labels = std::move(labels);
}

// Every text is a class, and rows may lack a label.
void set_label_column(Dataset& data, const Column& column) {
  check_length(data, column.numbers.size() + column.texts.codes.size(), "y");
  attach_label_field(data, labels_from(column, FileLayout::ClassWords::kAll), column.has_texts());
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
  attach_label_field(data, std::move(labels), named > 0 || texts);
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

// `named` has the options that name columns, and `missing`. `like` was read in the same way.
Dataset read_as_file(const Dataset& frame,
                     const std::map<std::string, std::vector<std::string>>& named,
                     const Dataset* like, int threads) {
  const auto list = [&](const char* option) {
    return named.contains(option) ? std::optional(named.at(option)) : std::nullopt;
  };
  ReadOptions options;
  options.label = named.contains("label") ? named.at("label").at(0) : "none";
  if (const auto separator = list("label_separator")) options.label_separator = separator->at(0);
  if (named.contains("weight")) options.weight = named.at("weight").at(0);
  options.ignore = list("ignore");
  options.numeric = list("numeric");
  options.categorical = list("categorical");
  options.text = list("text");
  options.missing = list("missing");
  if (like != nullptr) options.label.reset();
  return without_gil(threads, [&](ThreadPool& pool) {
    return read_frame(frame, options, like != nullptr ? &like->layout : nullptr, pool);
  });
}

// For an estimator, which numbers the classes itself: the frame's features, as read_as_file gives
// them, in the rows that have a label. Also gives the places that those rows had.
nb::tuple labelled_rows(Dataset frame, const Predictor* model, int threads) {
  Buffer<double> places(frame.rows());
  std::iota(places.begin(), places.end(), 0.0);
  frame.id = {.numbers = std::move(places)};
  ReadOptions options;
  options.label = "none";
  const RowRun read = whole_run(without_gil(threads, [&](ThreadPool& pool) {
    const auto* layout = model != nullptr ? &model->trained().preprocessor.layout() : nullptr;
    return read_frame(frame, options, layout, pool);
  }));
  std::vector<RowRun> runs;
  for (std::size_t row = 0; read.data->labels && row < read.count; ++row) {
    if (!std::isnan(read.data->labels->values[row])) append_row(runs, read.data, row);
  }
  if (runs.empty()) throw Error("Input y contains only NaN or None, so no row has a label");
  Dataset data = runs.size() == 1 ? slice_rows(runs[0]) : gather_rows(std::move(runs));
  Buffer<std::int64_t> kept(data.rows());
  std::ranges::copy(std::exchange(data.id, {})->numbers, kept.begin());
  data.labels.reset();
  std::erase_if(data.layout.fields, [](const auto& field) { return field.is_label(); });
  const std::size_t rows = data.rows();
  return nb::make_tuple(std::move(data), to_numpy(std::move(kept), {rows}));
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
      .def_static("of_objects", column_of_objects)
      .def_static("of_texts", column_of_texts);
  nb::class_<Dataset>(module, "Dataset")
      .def_static("of_images", dataset_of_images)
      .def_static("of_table", dataset_of_table)
      .def("set_labels", set_labels, nb::arg(), nb::arg(), nb::arg(), nb::arg("texts") = false)
      .def("set_label_column", set_label_column)
      .def("read_as_file", read_as_file, nb::arg(), nb::arg().none(), nb::arg())
      .def("labelled_rows", labelled_rows, nb::arg().none(), nb::arg())
      .def("set_weights", set_weights)
      .def_prop_ro("rows", &Dataset::rows);
}

const Feature kData(bind_data);

}  // namespace
}  // namespace schuss::python
