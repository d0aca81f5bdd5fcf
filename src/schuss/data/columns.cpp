#include "schuss/data/columns.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/data/sparse_rows.h"

namespace schuss {

std::size_t columns_in(const Dataset& data) {
  if (const auto* table = std::get_if<Table>(&data.features)) return table->columns.size();
  if (const auto* dense = std::get_if<DenseMatrix>(&data.features)) return dense->columns;
  if (const auto* sparse = std::get_if<SparseMatrix>(&data.features)) return sparse->columns;
  throw Error("the model takes rows of columns, but {} holds {}", data.source,
              std::holds_alternative<Sentences>(data.features) ? "sentences" : "images");
}

std::string matrix_column_name(std::size_t column, std::size_t first_index) {
  return fmt::format("feature {}", column + first_index);
}

Dataset in_column_order(Dataset data, std::span<const std::string> names, std::size_t count) {
  auto* const table = std::get_if<Table>(&data.features);
  if (table != nullptr && !names.empty()) {
    std::vector<std::string> present;
    std::ranges::transform(table->columns, std::back_inserter(present), &Column::name);
    std::vector<Column> ordered;
    for (const std::size_t place : match_names(names, present)) {
      ordered.push_back(place < present.size() ? std::move(table->columns[place])
                                               : Column{names[ordered.size()], ColumnUse::kIgnore});
    }
    table->columns = std::move(ordered);
  }
  if (columns_in(data) != count) {
    throw Error("the model takes {} columns of features, but {} has {}", with_commas(count),
                data.source, with_commas(columns_in(data)));
  }
  return data;
}

void match_indices(Dataset& data, std::uint32_t first_index, std::size_t columns, ThreadPool& pool,
                   std::vector<std::string>& notices) {
  auto& matrix = std::get<SparseMatrix>(data.features);
  const std::uint32_t shift = *data.layout.first_index - first_index;  // May wrap around.
  if (shift == 0 && matrix.columns <= columns) {
    matrix.columns = columns;
    return;
  }
  const RowWriter write = [&](std::size_t row, std::vector<SparseEntry>& out) {
    for (std::size_t k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
      const std::uint32_t index = matrix.indices[k] + shift;
      if (index < columns) out.push_back({index, matrix.values[k]});
    }
  };
  SparseMatrix matched = build_sparse(matrix.rows, columns, write, pool);
  if (!matrix.unrounded.empty()) {
    Buffer<double> unrounded(matched.values.size());
    for (std::size_t k = 0, kept = 0; k < matrix.indices.size(); ++k) {
      if (matrix.indices[k] + shift < columns) unrounded[kept++] = matrix.unrounded[k];
    }
    matched.unrounded = std::move(unrounded);
  }
  if (const std::size_t dropped = matrix.values.size() - matched.values.size()) {
    notices.push_back(
        fmt::format("{}: {} of {} values have indices outside those of training, and are ignored",
                    data.source, with_commas(dropped), with_commas(matrix.values.size())));
  }
  matrix = std::move(matched);
}

bool any_beyond(std::span<const float> values, float bound) {
  unsigned found = 0;  // A loop with no exit is vectorised.
  for (const float value : values) found |= static_cast<unsigned>(std::abs(value) > bound);
  return found != 0;
}

void round_to_floats(Dataset& data, std::size_t most_doubles) {
  if (auto* sparse = std::get_if<SparseMatrix>(&data.features)) sparse->unrounded = {};
  auto* dense = std::get_if<DenseMatrix>(&data.features);
  if (dense != nullptr && dense->values.size() > most_doubles) dense->unrounded = {};
}

double number_at(const Dataset& data, std::size_t row, std::size_t column) {
  if (const auto* dense = std::get_if<DenseMatrix>(&data.features)) return dense->at(row, column);
  if (const auto* table = std::get_if<Table>(&data.features))
    return table->columns[column].numbers[row];
  const auto& sparse = std::get<SparseMatrix>(data.features);
  const std::uint32_t* const end = sparse.indices.data() + sparse.starts[row + 1];
  const auto* const found =
      std::lower_bound(sparse.indices.data() + sparse.starts[row], end, column);
  return found != end && *found == column ? sparse.value(found - sparse.indices.data()) : 0;
}

SparseMatrix as_sparse(const Dataset& data, ThreadPool& pool) {
  if (const auto* sparse = std::get_if<SparseMatrix>(&data.features)) return *sparse;
  const std::size_t columns = columns_in(data);
  const auto* dense = std::get_if<DenseMatrix>(&data.features);
  const auto* table = std::get_if<Table>(&data.features);
  for (std::size_t i = 0; table != nullptr && i < columns; ++i) {
    if (table->columns[i].numbers.size() == table->rows) continue;
    throw Error("the model needs numbers in the column {} of {}", quote(table->columns[i].name),
                data.source);
  }
  const RowWriter write = [&](std::size_t row, std::vector<SparseEntry>& out) {
    for (std::uint32_t i = 0; i < columns; ++i) {
      const float value = dense != nullptr ? dense->values[row * columns + i]
                                           : static_cast<float>(table->columns[i].numbers[row]);
      if (value != 0 && std::isfinite(value)) out.push_back({i, value});
    }
  };
  return build_sparse(data.rows(), columns, write, pool);
}

}  // namespace schuss
