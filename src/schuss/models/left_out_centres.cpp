#include "schuss/models/left_out_centres.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "schuss/base/array_of.h"
#include "schuss/models/row_reader.h"

namespace schuss {
namespace {

// One row in the form of the training data, to see what scaling comes with such rows.
std::optional<Dataset> any_row(const Preprocessor& preprocessor) {
  const Json encoder = preprocessor.to_json().at("features");
  const Shape shape = preprocessor.input_shape();
  if (encoder.at("kind") == "images") {
    return Dataset{.features = Images{1, shape, Buffer<float>(shape.size())},
                   .layout = {.extractor = preprocessor.layout().extractor}};
  }
  if (encoder.at("kind") != "columns") return std::nullopt;
  const Json& columns = encoder.at("columns");
  if (encoder.at("named").get<bool>()) {
    Table table = {1};
    for (const Json& column : columns) {
      const auto name = column.at("name").get<std::string>();
      const double value = preprocessor.regression().takes_column(name) ? 1 : NAN;
      table.columns.push_back({name, ColumnUse::kDate, array_of(std::vector{value})});
    }
    return Dataset{"", std::move(table)};
  }
  // Earlier model files do not say whether their rows were sparse, but a LIBSVM file's columns do.
  std::vector<std::uint32_t> filled;
  for (std::uint32_t i = 0; i < columns.size(); ++i) {
    const bool zero = preprocessor.layout().first_index && columns[i].value("mostly_zero", true);
    if (!zero) filled.push_back(i);
  }
  const std::size_t count = filled.size();
  return Dataset{"", SparseMatrix{1, columns.size(), array_of(std::vector<std::uint64_t>{0, count}),
                                  array_of(std::move(filled)), Buffer<float>(count)}};
}

}  // namespace

std::vector<float> centres_left_out(const Preprocessor& preprocessor) {
  const std::optional<Dataset> row = any_row(preprocessor);
  if (!row) return {};
  ThreadPool pool(1);
  std::vector<std::string> notices;
  const Scaling scaling = preprocessor.apply(*row, pool, notices).scaling;
  if (scaling.centre.empty()) return {};
  const std::size_t features = preprocessor.input_shape().size();
  auto [left_out, scale] = applied_scaling(scaling, features);
  for (std::size_t i = 0; i < features; ++i) {
    left_out[i] = (scaling.centre[i / (features / scaling.centre.size())] - left_out[i]) * scale[i];
  }
  if (std::ranges::count(left_out, 0.0F) == std::ssize(left_out)) return {};
  return left_out;
}

}  // namespace schuss
