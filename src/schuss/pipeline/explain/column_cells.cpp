#include "schuss/pipeline/explain/column_cells.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "schuss/data/columns.h"
#include "schuss/preprocess/table/column_values.h"
#include "schuss/preprocess/table/units.h"

namespace schuss {

ColumnCells::ColumnCells(const Preprocessor& preprocessor, const Dataset& data)
    : preprocessor_(preprocessor), data_(data) {
  if (data.layout.first_index)
    shift_ = std::size_t{preprocessor.layout().first_index.value_or(1)} - *data.layout.first_index;
  const auto* table = std::get_if<Table>(&data.features);
  if (table == nullptr) return;
  std::vector<std::string> wanted;
  std::vector<std::string> present;
  for (std::size_t i = 0; i < preprocessor.columns(); ++i)
    wanted.push_back(preprocessor.column(i).name);
  std::ranges::transform(table->columns, std::back_inserter(present), &Column::name);
  places_ = match_names(wanted, present);
  // A model of a matrix takes a table's columns in their order.
  for (std::size_t i = 0; i < places_.size() && wanted.size() == present.size(); ++i) {
    if (places_[i] == present.size()) places_[i] = i;
  }
}

const Column* ColumnCells::in_table(std::size_t column) const {
  const auto* table = std::get_if<Table>(&data_.features);
  return table != nullptr ? &table->columns.at(places_[column]) : nullptr;
}

std::string ColumnCells::text(std::size_t column, RowIndex row) const {
  const Column* own = in_table(column);
  if (own != nullptr && own->has_texts()) return std::string(own->texts[row]);
  const double number = own != nullptr ? own->numbers[row] : number_at(data_, row, column + shift_);
  if (std::isnan(number)) return "";
  if (own != nullptr && own->use == ColumnUse::kDate) return date_text(number);
  const auto single = static_cast<float>(number);  // Which a matrix may have been read as.
  return own == nullptr && single == number ? fmt::format("{}", single) : fmt::format("{}", number);
}

std::vector<double> ColumnCells::numbers(std::size_t column, std::span<const RowIndex> rows,
                                         ThreadPool& pool) const {
  Array<double> all;
  if (const Column* own = in_table(column)) {
    const SourceColumn source = preprocessor_.column(column);
    const bool is_date = source.kind == SourceColumn::kDate;
    all = numbers_of(without_unit(*own, source.unit),
                     is_date ? std::optional(source.dates) : std::nullopt, data_.source, pool);
  }
  std::vector<double> values;
  for (const RowIndex row : rows)
    values.push_back(all.empty() ? number_at(data_, row, column + shift_) : all[row]);
  return values;
}

std::string date_text(double seconds) {
  namespace chrono = std::chrono;
  constexpr double kFurthest = 2.5e11;  // The year 9892.
  const chrono::sys_seconds time{
      chrono::seconds(std::llround(std::clamp(seconds, -kFurthest, kFurthest)))};
  const chrono::year_month_day date(chrono::floor<chrono::days>(time));
  const chrono::hh_mm_ss clock(time - chrono::floor<chrono::days>(time));
  std::string day =
      fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                  static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  if (clock.to_duration().count() == 0) return day;
  return fmt::format("{} {:02}:{:02}:{:02}", day, clock.hours().count(), clock.minutes().count(),
                     clock.seconds().count());
}

}  // namespace schuss
