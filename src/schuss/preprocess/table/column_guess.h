// A first guess at what a table's column holds, from its values and its name.
#pragma once

#include <vector>

#include "schuss/data/dates.h"
#include "schuss/preprocess/feature_encoder.h"
#include "schuss/preprocess/table/category_encoding.h"

namespace schuss {

enum class ColumnKind { kIgnored, kNumber, kDate, kCategory, kText, kIdentifier };

struct ColumnGuess {
  ColumnKind kind = ColumnKind::kNumber;
  DateFormat dates;
  std::string unit;  ///< Of numbers that are written with one.
  /// For categories and text: the column as texts, and those of the training rows.
  Texts texts;
  std::vector<ValueCount> values;

  static ColumnGuess of_categories(const Column& column, const TrainingRows& training);
};

/// A column that is `alone` in its table is never taken for an identifier.
ColumnGuess guess_column(const Column& column, const TrainingRows& training, bool alone);

/// Whether a column of numbers could as well be a spreadsheet's dates, but for its name.
bool may_be_serial_dates(const Column& column, const TrainingRows& training);

/// Whether a numeric column looks as if it only numbered or named its rows.
/// `rows` are a `share` of the stretch of rows that they were drawn from.
bool is_identifier(const Column& column, std::span<const RowIndex> rows, double share);
inline bool is_identifier(const Column& column, const TrainingRows& training) {
  return is_identifier(column, training.rows, training.data.sample_share.value_or(1));
}

/// Whether all the numbers that these rows have are whole.
bool is_whole_column(const Column& column, std::span<const RowIndex> rows);

}  // namespace schuss
