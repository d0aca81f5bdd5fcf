#include "schuss/pipeline/validation/split_columns.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/io/table/layout.h"
#include "schuss/preprocess/table/column_guess.h"
#include "schuss/preprocess/table/column_values.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

// As the data spells it, from a name or a number as the user wrote it.
std::string name_in(const Dataset& data, std::string_view option, const std::string& given) {
  if (!std::holds_alternative<Table>(data.features) || data.layout.fields.empty()) {
    throw Error("{} is not a table, so it has no column {} for --{}", data.source, quote(given),
                option);
  }
  TableHead head = {.has_header = data.layout.has_header};
  for (const FileLayout::Field& field : data.layout.fields) head.names.push_back(field.name);
  const FileLayout::Field& field =
      data.layout.fields[find_column(data.source, head, option, given)];
  if (field.is_label() || field.role == FileLayout::Role::kWeight) {
    throw UsageError("--{} names the column {}, which is the {}", option, quote(field.name),
                     field.is_label() ? "label; name another in --label" : "weight");
  }
  return field.name;
}

const Column& column_in(const Dataset& data, std::string_view option, const std::string& given) {
  const std::string name = name_in(data, option, given);
  if (data.id && data.id->name == name) return *data.id;
  const std::vector<Column>& columns = std::get<Table>(data.features).columns;
  const auto column = std::ranges::find(columns, name, &Column::name);
  if (column == columns.end() || column->use == ColumnUse::kIgnore) {
    throw UsageError("--{} must read the column {}, so it cannot be in --ignore; {}", option,
                     quote(name),
                     option == "group" ? "it is no feature anyway" : "give it to --id instead");
  }
  return *column;
}

// The place of each value among the distinct ones, in rising order.
template <class Value>
std::vector<std::uint32_t> ranks_of(std::span<const Value> values) {
  std::vector<RowIndex> order = all_rows(values.size());
  std::ranges::sort(
      order, {}, [&](RowIndex i) -> auto& { return values[i]; });
  std::vector<std::uint32_t> ranks(values.size());
  for (std::size_t i = 1; i < order.size(); ++i)
    ranks[order[i]] = ranks[order[i - 1]] + (values[order[i]] != values[order[i - 1]] ? 1 : 0);
  return ranks;
}

}  // namespace

std::vector<std::uint32_t> groups_in(const Dataset& data, const std::string& column) {
  const Texts texts = texts_of(column_in(data, "group", column));
  std::vector<std::string> keys;
  for (std::size_t entry = 0; entry < texts.entries(); ++entry) {
    const std::string_view text = trim_cell(texts.entry(entry));
    keys.emplace_back(spells_missing(text) ? "" : category_key(text));
  }
  const std::vector<std::uint32_t> ranks = ranks_of<std::string>(keys);
  auto unused = static_cast<std::uint32_t>(keys.size());
  std::vector<std::uint32_t> groups;
  groups.reserve(texts.codes.size());
  for (const std::uint32_t code : texts.codes)
    groups.push_back(keys[code].empty() ? unused++ : ranks[code]);
  return ranks_of<std::uint32_t>(groups);
}

std::vector<std::uint32_t> times_in(const Dataset& data, const TrainOptions& options,
                                    ThreadPool& pool) {
  Column column = column_in(data, "split-by", options.split_by.value());
  std::optional<DateFormat> dates;
  if (column.has_texts()) {
    column.use = ColumnUse::kAuto;  // Its order counts even if it serves as categories.
    std::vector<std::string> doubts;
    const ColumnGuess guess = guess_column(
        column, {data, all_rows(data.rows()), Task::kClustering, {}, options.preprocess, doubts},
        true);
    if (guess.kind == ColumnKind::kDate) dates = guess.dates;
    const auto is_number = [](const ValueCount& value) {
      return spells_missing(value.text) || number_in_cell(value.text, '.');
    };
    if (!dates && !std::ranges::all_of(guess.values, is_number)) {
      throw Error("{}: --split-by needs numbers or dates, but the column {} has {}", data.source,
                  quote(column.name),
                  quote(std::ranges::find_if_not(guess.values, is_number)->text));
    }
  }
  const Array<double> times = numbers_of(column, dates, data.source, pool);
  const auto gap = std::ranges::find_if(times, [](double time) { return std::isnan(time); });
  if (gap != times.end()) {
    throw Error("{}, row {} of the data: --split-by needs a value in the column {}", data.source,
                gap - times.begin() + 1, quote(column.name));
  }
  return ranks_of<double>(times);
}

void keep_times_in_order(Dataset& data, const std::string& column) {
  const std::string name = name_in(data, "split-by", column);
  for (Column& one : std::get<Table>(data.features).columns) {
    if (one.name != name || one.use != ColumnUse::kAuto || one.numbers.empty()) continue;
    if (!DateFormat::form_of(one.numbers[0])) one.use = ColumnUse::kNumber;
  }
}

void ignore_group_column(Dataset& data, const std::string& column) {
  const std::string name = name_in(data, "group", column);
  for (Column& one : std::get<Table>(data.features).columns) {
    if (one.name == name) one = {name, ColumnUse::kIgnore};
  }
}

}  // namespace schuss
