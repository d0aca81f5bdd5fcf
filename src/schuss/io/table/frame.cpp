#include "schuss/io/table/frame.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/data/label_sets.h"
#include "schuss/data/row_runs.h"
#include "schuss/io/table/label_column.h"
#include "schuss/io/table/layout.h"
#include "schuss/io/table/totals.h"
#include "schuss/io/table/units_row.h"
#include "schuss/preprocess/table/column_values.h"

namespace schuss {
namespace {

void append_csv_cell(const Column& column, std::size_t row, std::string& out) {
  constexpr std::size_t kLongestCell = 256;  // Enough to tell that it is no number.
  if (column.has_texts()) {
    out += '"';
    for (const char c : column.texts[row].substr(0, kLongestCell)) out.append(c == '"' ? 2 : 1, c);
    out += '"';
  } else if (column.use == ColumnUse::kDate) {
    out += "1970-01-01";
  } else {
    out += std::isnan(column.numbers[row]) ? "NaN" : fmt::format("{}", column.numbers[row]);
  }
}

// The table reader tells the columns' kinds from a file's first rows, so it is given those.
TableHead head_of_first_rows(const std::string& source, const Table& table,
                             const ReadOptions& options) {
  constexpr std::size_t kLeastRows = 32;
  constexpr std::size_t kLeastBytes = std::size_t{1} << 17;
  std::string text;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    (text += default_column_name(i)) += i + 1 < table.columns.size() ? ',' : '\n';
  }
  for (std::size_t row = 0; row < table.rows && (row < kLeastRows || text.size() < kLeastBytes);
       ++row) {
    for (const Column& column : table.columns) {
      append_csv_cell(column, row, text);
      text += ',';
    }
    text.back() = '\n';
  }
  ReadOptions format;
  format.separator = ",";
  format.header = "yes";
  format.decimal = "point";
  format.missing = options.missing;
  return read_table_head(source, TextSample(text), format, nullptr);
}

// Empties the cells that the user declared to be missing values.
void clear_missing(Column& column, std::span<const std::string> missing) {
  if (missing.empty() || column.use == ColumnUse::kDate) return;
  std::vector<double> codes;
  for (const std::string& spelling : missing) codes.push_back(to_number(spelling).value_or(NAN));
  if (!column.has_texts()) {
    Buffer<double> numbers(column.numbers.size());
    std::ranges::transform(column.numbers, numbers.begin(),
                           [&](double x) { return std::ranges::count(codes, x) > 0 ? NAN : x; });
    column.numbers = std::move(numbers);
    return;
  }
  std::vector<std::string> entries;
  for (std::size_t code = 0; code < column.texts.entries(); ++code) {
    const std::string_view entry = column.texts.entry(code);
    entries.emplace_back(std::ranges::count(missing, entry) > 0 ? "" : entry);
  }
  const Texts kept = Texts::from(entries);
  column.texts = {column.texts.codes, kept.ends, kept.bytes};
}

// In a training file, a line of separators alone is no row.
Dataset without_empty_rows(Dataset frame) {
  const RowRun all = whole_run(std::move(frame));
  const Dataset& data = *all.data;
  const std::vector<Column>& columns = std::get<Table>(data.features).columns;
  if (columns.size() == 1 && !data.labels) return data;
  std::vector<RowRun> kept;
  for (std::size_t row = 0; row < all.count; ++row) {
    const auto is_filled = [&](const Column& column) {
      return column.has_texts() ? !column.texts[row].empty() : !std::isnan(column.numbers[row]);
    };
    if ((data.labels && !std::isnan(data.labels->values[row])) ||
        std::ranges::any_of(columns, is_filled)) {
      append_row(kept, all.data, row);
    }
  }
  return kept.empty() || kept.front().count == all.count ? data : gather_rows(std::move(kept));
}

// A frame that was read from a file with a row of units has that as its first row. Only rows that
// are `scored` can be left out, since predictions are one for each row. The others lose their
// cells.
Dataset without_units(Dataset frame, bool scored) {
  auto& table = std::get<Table>(frame.features);
  const auto could_be_unit = [](const Column& column) {
    return column.has_texts() || std::isnan(column.numbers[0]) || column.numbers[0] == 1;
  };
  if (table.rows < 2 || std::ranges::none_of(table.columns, &Column::has_texts) ||
      !std::ranges::all_of(table.columns, could_be_unit)) {
    return frame;
  }
  Table whole = {std::min(table.rows, kUnitWitnessRows), table.columns};
  if (frame.labels) {
    Column& label = whole.columns.emplace_back();
    std::vector<std::string> texts;
    for (const double value : std::span(frame.labels->values).first(whole.rows)) {
      const auto& names = frame.labels->names;
      texts.push_back(std::isnan(value) ? ""
                      : names.empty()   ? fmt::format("{}", value)
                                        : names[static_cast<std::size_t>(value)]);
    }
    label.texts = Texts::from(texts);
  }
  const TableHead head = head_of_first_rows(frame.source, whole, {});
  const std::size_t count = head.unit_rows.size();
  if (count == 0) return frame;
  if (!scored) {
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      for (const auto& units : head.unit_rows) {
        Column& column = table.columns[i];
        // A value that the last row has too is no unit.
        if (column.has_texts() && !to_number(units[i]) && column.texts[table.rows - 1] != units[i])
          clear_missing(column, {&units[i], 1});
      }
    }
    return frame;
  }
  frame.notices.push_back(units_notice(frame.source, head));
  const std::size_t rows = table.rows - count;
  return gather_rows({{whole_run(std::move(frame)).data, count, rows}});
}

class FrameReader {
 public:
  FrameReader(Dataset frame, const ReadOptions& options, ThreadPool& pool)
      : data_(std::move(frame)),
        given_(std::get<Table>(data_.features)),
        options_(options),
        pool_(pool) {}

  Dataset for_training() && {
    TableHead head = head_of_first_rows(data_.source, given_, options_);
    head.names = names();
    ChosenLayout chosen = choose_layout(data_.source, head, options_);
    data_.notices.insert(data_.notices.end(), chosen.notices.begin(), chosen.notices.end());
    Table table = {given_.rows};
    for (std::size_t i = 0; i < given_.columns.size(); ++i) {
      FileLayout::Field& field = chosen.layout.fields[i];
      Column& column = given_.columns[i];
      clear_missing(column, chosen.layout.missing);
      settle_kind(column, field, chosen.uses[i], head.columns[i]);
      assign(column, field, chosen.layout, table);
      if (!field.is_label()) continue;
      if (const auto doubt = doubt_about_labels(column, chosen.layout.class_words)) {
        data_.notices.push_back(data_.source + ": " + *doubt);
      }
    }
    // Labels that came apart from the frame are the last column of its file.
    if (data_.layout.fields.back().is_label())
      chosen.layout.fields.push_back(data_.layout.fields.back());
    return finish(std::move(table), std::move(chosen.layout), true);
  }

  Dataset for_model(const FileLayout& trained) && {
    TableHead head = {.has_header = true, .names = names()};
    FileLayout layout = trained;
    // A frame may have the names that were made up for a file without a header.
    layout.has_header = layout.has_header || std::ranges::any_of(layout.fields, [&](auto& field) {
                          return std::ranges::count(head.names, field.name) > 0;
                        });
    const auto places = locate_fields(data_.source, head, layout);
    const bool scored = data_.labels || options_.label != "none";
    Table table = {given_.rows};
    for (std::size_t i = 0; i < places.size(); ++i) {
      const FileLayout::Field& field = layout.fields[i];
      const bool wanted = field.is_label() ? scored && !data_.labels
                          : field.role == Role::kWeight
                              ? scored && data_.weights.empty()
                              : scored || field.role != Role::kOtherTarget;
      if (!wanted || (!places[i] && field.role != Role::kUnused)) continue;
      Column column = places[i] ? given_.columns[*places[i]] : Column();
      column.name = field.name;
      clear_missing(column, layout.missing);
      assign(column, field, layout, table);
    }
    return finish(std::move(table), trained, scored);
  }

 private:
  using Role = FileLayout::Role;

  std::vector<std::string> names() const {
    std::vector<std::string> names;
    for (const Column& column : given_.columns) {
      const std::string_view name = trim_cell(column.name);
      names.emplace_back(name.empty() ? default_column_name(names.size()) : std::string(name));
    }
    return names;
  }

  // `asked` is the use that an option gives the column.
  void settle_kind(Column& column, FileLayout::Field& field, ColumnUse asked,
                   const ColumnFacts& facts) const {
    column.name = field.name;
    if (asked == ColumnUse::kAuto && column.use == ColumnUse::kDate) return;
    const bool coded = column.use == ColumnUse::kCategory && facts.numeric && !field.is_label();
    column.use = asked == ColumnUse::kAuto && coded ? ColumnUse::kCategory : asked;
    if (column.use == ColumnUse::kCategory && !field.is_label()) field.role = Role::kTexts;
    if (field.role == Role::kTexts || field.role == Role::kTextLabel) {
      column.texts = texts_of(column);
      column.numbers = {};
    } else if (facts.spelt) {  // Preprocessing needs to see percent signs.
      if (field.role == Role::kNumbers) column.use = ColumnUse::kNumber;
    } else if (field.role == Role::kNumbers ||
               (field.is_label() && (facts.numeric || asked == ColumnUse::kNumber))) {
      column.numbers = numbers_of(column, std::nullopt, data_.source, pool_);
      column.texts = {};
    }
  }

  void assign(const Column& column, const FileLayout::Field& field, const FileLayout& layout,
              Table& table) {
    if (field.is_label()) {
      data_.labels = labels_from(column, layout.class_words);
    } else if (field.role == Role::kWeight) {
      data_.weights = weights_in(column);
    } else {
      table.columns.push_back(field.role == Role::kUnused ? Column{field.name, ColumnUse::kIgnore}
                                                          : column);
    }
  }

  Buffer<float> weights_in(const Column& column) const {
    const Array<double> numbers = numbers_of(column, std::nullopt, data_.source, pool_);
    Buffer<float> weights(numbers.size());
    for (std::size_t row = 0; row < weights.size(); ++row) {
      if (!(numbers[row] >= 0 && numbers[row] <= std::numeric_limits<float>::max())) {
        throw Error("{}, row {} of the data: a weight must be a number from 0 to 3e38, not {}",
                    data_.source, row + 1, numbers[row]);
      }
      weights[row] = static_cast<float>(numbers[row]);
    }
    return weights;
  }

  LastRow last_row() const {
    std::vector<Column> columns = given_.columns;
    if (data_.layout.fields.back().role == Role::kNumberLabel) {
      columns.push_back({data_.labels->name, ColumnUse::kAuto, data_.labels->values});
    }
    std::erase_if(columns, [](const Column& column) {
      return column.use == ColumnUse::kDate || column.use == ColumnUse::kIgnore;
    });
    TotalsFinder totals;
    totals.add(columns, given_.rows, true);
    return totals.last_row();
  }

  // Predictions are one for each row, so a row of totals is left out only of what is `scored`.
  Dataset finish(Table table, FileLayout layout, bool scored) {
    const LastRow last = scored ? last_row() : LastRow::kData;
    data_.features = std::move(table);
    data_.layout = std::move(layout);
    const auto is_nan = [](double value) { return std::isnan(value); };
    if (data_.labels && std::ranges::all_of(data_.labels->values, is_nan)) data_.labels.reset();
    if (data_.labels && !data_.layout.label_separator.empty())
      data_.labels = split_labels(*data_.labels, data_.layout.label_separator);
    if (last != LastRow::kData) data_.notices.push_back(last_row_notice(data_.source, last));
    if (last != LastRow::kTotals) return std::move(data_);
    RowRun rows = whole_run(std::move(data_));
    --rows.count;
    return gather_rows({rows});
  }

  Dataset data_;
  Table given_;
  const ReadOptions& options_;
  ThreadPool& pool_;
};

}  // namespace

Dataset read_frame(Dataset frame, const ReadOptions& options, const FileLayout* trained,
                   ThreadPool& pool) {
  // A model of an array has no names to go by, and takes the columns in their order.
  if (trained != nullptr && (trained->fields.empty() || trained->conll)) return frame;
  if (trained == nullptr) frame = without_empty_rows(std::move(frame));
  const bool scored = trained == nullptr || frame.labels || options.label != "none";
  frame = without_units(std::move(frame), scored);
  FrameReader reader(std::move(frame), options, pool);
  return trained != nullptr ? std::move(reader).for_model(*trained)
                            : std::move(reader).for_training();
}

}  // namespace schuss
