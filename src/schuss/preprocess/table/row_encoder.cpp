#include "schuss/preprocess/table/row_encoder.h"

#include <algorithm>

#include "schuss/base/text.h"
#include "schuss/kernels/checks.h"
#include "schuss/kernels/multiply.h"
#include "schuss/preprocess/table/column_notices.h"
#include "schuss/preprocess/table/column_values.h"
#include "schuss/preprocess/table/units.h"

namespace schuss {
namespace {

// A column's encoding together with its values in one data set. One of the four kinds is set.
struct BoundColumn {
  std::size_t position = 0;
  std::uint32_t first = 0;  // Its first feature.
  std::uint32_t width = 0;
  const NumberEncoding* number = nullptr;
  const DateEncoding* date = nullptr;
  const CategoryEncoding* category = nullptr;
  const TextEncoding* text = nullptr;

  Array<double> numbers;  // Empty if they are in a matrix.
  Texts texts;
  std::vector<std::uint32_t> features;  // For each entry of a column of categories.

  bool is_field() const {
    return category != nullptr ? category->is_field()
           : date != nullptr   ? date->time.is_field()
                               : number != nullptr && number->is_field();
  }
  bool rests_at_zero() const { return number != nullptr && number->mostly_zero && !is_field(); }
  bool is_one_scaled_number() const { return number != nullptr && width == 1 && number->knee == 0; }
};

void bind_values(BoundColumn& bound, const ColumnEncoding& encoding, const Dataset& data,
                 ThreadPool& pool, ColumnNotices& notices) {
  const std::string& name = encoding.name;
  const auto* table = std::get_if<Table>(&data.features);
  if (table == nullptr) {
    if (bound.number != nullptr) return;
    throw Error("the model needs a table with the column {}, but {} is a matrix of numbers",
                quote(name), data.source);
  }
  const Column& column = table->columns[bound.position];
  if (column.numbers.size() + column.texts.codes.size() != table->rows) {
    throw Error("{} lacks the column {}, which the model needs", data.source, quote(name));
  }
  if (bound.number != nullptr || bound.date != nullptr) {
    const auto dates = bound.date != nullptr ? std::optional(bound.date->format) : std::nullopt;
    bound.numbers = numbers_of(dates ? column : without_unit(column, bound.number->unit), dates,
                               data.source, pool);
    if (const auto style = dates ? std::nullopt : bound.number->percent_style()) {
      std::string doubt;
      bound.numbers = style->adopt(bound.numbers, percent_signs_in(column), doubt);
      if (!doubt.empty()) notices.add(name, doubt);
    }
    return notices.check_numbers(encoding, bound.numbers);
  }
  bound.texts = texts_of(column);
  if (bound.category == nullptr) return;
  bound.features.resize(bound.texts.entries());
  pool.run_ranges(bound.features.size(), 4096, [&](std::size_t first, std::size_t count) {
    for (std::size_t entry = first; entry < first + count; ++entry) {
      bound.features[entry] = bound.category->feature_of(bound.texts.entry(entry));
    }
  });
  notices.check_categories(encoding, bound.texts, bound.features);
}

class RowEncoder {
 public:
  RowEncoder(std::span<const ColumnEncoding> columns, const Dataset& data, ThreadPool& pool,
             std::vector<std::string>& notices)
      : data_(data), source_columns_(columns.size()) {
    const auto* dense = std::get_if<DenseMatrix>(&data.features);
    if (dense != nullptr && dense->unrounded.first) unrounded_ = &dense->unrounded;
    const auto* sparse = std::get_if<SparseMatrix>(&data.features);
    has_sparse_doubles_ = sparse != nullptr && !sparse->unrounded.empty();
    ColumnNotices remarks(data);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto& how = columns[i].how;
      const auto width = static_cast<std::uint32_t>(columns[i].width());
      if (width == 0) continue;
      BoundColumn bound = {i,
                           static_cast<std::uint32_t>(rest_.size()),
                           width,
                           std::get_if<NumberEncoding>(&how),
                           std::get_if<DateEncoding>(&how),
                           std::get_if<CategoryEncoding>(&how),
                           std::get_if<TextEncoding>(&how)};
      bind_values(bound, columns[i], data, pool, remarks);
      rest_.resize(rest_.size() + width);
      float* const rest = &rest_[bound.first];
      if (bound.rests_at_zero()) bound.number->encode(0, rest);
      if (bound.category != nullptr && !bound.is_field())
        std::ranges::transform(bound.category->centres(), rest, std::negate());
      columns_.push_back(std::move(bound));
    }
    if (!std::holds_alternative<Table>(data.features)) remarks.check_matrix(columns);
    remarks.append_to(notices);
  }

  bool has_fields() const { return std::ranges::any_of(columns_, &BoundColumn::is_field); }
  bool has_centres() const {
    return std::ranges::any_of(rest_, [](float value) { return value != 0; });
  }

  Examples dense(ThreadPool& pool) const {
    const std::size_t width = rest_.size();
    Buffer<float> values(data_.rows() * width);
    pool.run_ranges(data_.rows(), rows_for_a_task(width),
                    [&](std::size_t first, std::size_t count) {
                      write_dense(first, count, &values[first * width]);
                    });
    return {DenseMatrix{data_.rows(), width, std::move(values)}};
  }

  Examples sparse(ThreadPool& pool) const {
    const RowWriter write = [this, scratch = Scratch()](std::size_t row, auto& out) mutable {
      write_sparse(row, scratch, out);
    };
    Examples examples = {build_sparse(data_.rows(), rest_.size(), write, pool)};
    if (has_centres()) {
      std::ranges::transform(rest_, std::back_inserter(examples.scaling.centre), std::negate());
      examples.scaling.scale.assign(rest_.size(), 1);
    }
    return examples;
  }

 private:
  struct Scratch {
    std::vector<float> row;
    std::vector<float> features;
    std::vector<SparseEntry> entries;
  };

  // A matrix's row with its zeros, or null for a table.
  const float* matrix_row(std::size_t row, Scratch& scratch) const {
    if (const auto* dense = std::get_if<DenseMatrix>(&data_.features))
      return &dense->values[row * dense->columns];
    const auto* sparse = std::get_if<SparseMatrix>(&data_.features);
    if (sparse == nullptr) return nullptr;
    scratch.row.assign(source_columns_, 0);
    for (std::size_t k = sparse->starts[row]; k < sparse->starts[row + 1]; ++k) {
      scratch.row[sparse->indices[k]] = sparse->values[k];
    }
    return scratch.row.data();
  }

  double value_in(const float* matrix, std::size_t row, const BoundColumn& column) const {
    if (unrounded_ != nullptr) return unrounded_->at(row, column.position);
    const float value = matrix[column.position];
    return has_sparse_doubles_ && value != 0 ? number_at(data_, row, column.position) : value;
  }

  void write_dense(std::size_t first, std::size_t count, float* out) const {
    const std::size_t width = rest_.size();
    Scratch scratch;
    if (!std::holds_alternative<Table>(data_.features)) {
      for (std::size_t row = first; row < first + count; ++row, out += width) {
        const float* const matrix = matrix_row(row, scratch);
        for (const BoundColumn& column : columns_)
          column.number->encode(value_in(matrix, row, column), out + column.first);
      }
      return;
    }
    write_plain_columns(first, count, out);
    // The others go a column at a time, within a few rows that stay in the first-level cache.
    constexpr std::size_t kBandRows = 64;
    for (std::size_t done = 0; done < count; done += kBandRows) {
      for (const BoundColumn& column : columns_) {
        if (column.is_one_scaled_number()) continue;
        write_column(column, first + done, std::min(kBandRows, count - done), scratch,
                     out + done * width);
      }
    }
  }

  // Writes the columns that give one scaled number, and fills the other features from `rest_`. They
  // are made as [feature][row], where the work runs along vectors.
  void write_plain_columns(std::size_t first, std::size_t count, float* out) const {
    Buffer<float> features(rest_.size() * count);
    for (const BoundColumn& column : columns_) {
      float* const own = &features[column.first * count];
      if (column.is_one_scaled_number()) {
        const NumberEncoding& number = *column.number;
        kernels::standardise(&column.numbers[first], count,
                             {number.centre, number.scale, number.low, number.high, number.gap()},
                             own);
      } else {
        for (std::size_t i = 0; i < column.width; ++i) {
          std::fill_n(own + i * count, count, rest_[column.first + i]);
        }
      }
    }
    kernels::transpose(rest_.size(), count, features.data(), count, out, rest_.size());
  }

  void write_column(const BoundColumn& column, std::size_t first, std::size_t count,
                    Scratch& scratch, float* out) const {
    const auto for_each_row = [&, width = rest_.size()](const auto& write) {
      for (std::size_t i = 0; i < count; ++i) write(first + i, out + i * width);
    };
    const auto encode = [&](const auto& encoding) {
      for_each_row([&](std::size_t row, float* own) {
        encoding.encode(column.numbers[row], own + column.first);
      });
    };
    if (column.number != nullptr) return encode(*column.number);
    if (column.date != nullptr) return encode(*column.date);
    for_each_row([&](std::size_t row, float* own) {
      scratch.entries.clear();
      write_texts(column, row, scratch.entries);
      for (const SparseEntry entry : scratch.entries) own[entry.index] += entry.value;
    });
  }

  void write_sparse(std::size_t row, Scratch& scratch, std::vector<SparseEntry>& out) const {
    const float* const matrix = matrix_row(row, scratch);
    for (const BoundColumn& column : columns_) {
      if (column.number == nullptr && column.date == nullptr) {
        write_texts(column, row, out);
        continue;
      }
      const double value = matrix != nullptr ? value_in(matrix, row, column) : column.numbers[row];
      if (value == 0 && column.rests_at_zero()) continue;
      scratch.features.resize(column.width);
      if (column.number != nullptr) column.number->encode(value, scratch.features.data());
      if (column.date != nullptr) column.date->encode(value, scratch.features.data());
      for (std::uint32_t i = 0; i < column.width; ++i) {
        const float change = scratch.features[i] - rest_[column.first + i];
        if (change != 0) out.push_back({column.first + i, change});
      }
    }
  }

  static void write_texts(const BoundColumn& column, std::size_t row,
                          std::vector<SparseEntry>& out) {
    if (column.text != nullptr) return column.text->encode(column.texts[row], column.first, out);
    const std::uint32_t feature = column.features[column.texts.codes[row]];
    if (column.category->is_field()) {
      const std::size_t level = std::min<std::size_t>(feature, column.category->named());
      out.push_back({column.first, static_cast<float>(level)});
    } else if (feature != CategoryEncoding::kUnseen) {
      out.push_back({column.first + feature, 1});
    }
  }

  const Dataset& data_;
  const DoubleMatrix* unrounded_ = nullptr;
  bool has_sparse_doubles_ = false;
  std::size_t source_columns_;
  std::vector<BoundColumn> columns_;
  std::vector<float> rest_;  // Each feature's value where a sparse row has no entry.
};

}  // namespace

// Dense rows are quicker to train on, unless they would take many times the memory.
bool suits_sparse_rows(std::span<const ColumnEncoding> columns, const Dataset& data) {
  if (const auto* sparse = std::get_if<SparseMatrix>(&data.features)) {
    return 2 * sparse->values.size() < sparse->rows * sparse->columns;
  }
  std::size_t width = 0;
  std::size_t filled = 0;
  for (const ColumnEncoding& column : columns) {
    if (column.width() == 0) continue;
    width += column.width();
    filled += std::holds_alternative<NumberEncoding>(column.how)     ? column.width()
              : std::holds_alternative<CategoryEncoding>(column.how) ? 1
                                                                     : 4;
  }
  return width > std::max(kNarrowRow, 4 * filled);
}

Examples encode_rows(std::span<const ColumnEncoding> columns, const Dataset& data,
                     std::optional<bool> sparse, ThreadPool& pool,
                     std::vector<std::string>& notices) {
  const RowEncoder encoder(columns, data, pool, notices);
  if (!sparse || !(encoder.has_centres() || encoder.has_fields()))
    sparse = suits_sparse_rows(columns, data);
  return *sparse ? encoder.sparse(pool) : encoder.dense(pool);
}

}  // namespace schuss
