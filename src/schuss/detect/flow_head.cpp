#include "schuss/detect/flow_head.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/detect/json_flows.h"

namespace schuss::detect {
namespace {

constexpr std::size_t kSampledRows = 2000;

// Zeek writes the separator itself as \x09.
char escaped_separator(std::string_view text) {
  unsigned code = static_cast<unsigned char>(text.front());
  if (text.starts_with("\\x"))
    std::from_chars(text.data() + 2, text.data() + text.size(), code, 16);
  return static_cast<char>(code);
}

std::string spaces_to_tabs(std::string text) {
  for (std::size_t at = text.find("   "); at != text.npos; at = text.find("   ", at)) {
    text.replace(at, 3, "\t");
  }
  return text;
}

void sample_cells(FlowHead& head, std::string_view lines) {
  head.samples.resize(head.table.names.size());
  Cells cells;
  for (std::size_t rows = 0; rows < kSampledRows && !lines.empty(); ++rows) {
    const std::string line(take_line(lines));
    const TextSample padded(head.has_spaced_labels ? spaces_to_tabs(line) : line);
    try {
      cells.split(padded.text(), head.table.dialect);
    } catch (const BadText&) {
      continue;  // The parser reports it.
    }
    if (cells.size() < head.samples.size() || line.starts_with('#')) continue;
    for (std::size_t column = 0; column < head.samples.size(); ++column) {
      std::string text = cells.text(column);
      if (head.is_missing(text) || text == head.table.names[column]) continue;
      head.samples[column].push_back(std::move(text));
    }
  }
}

std::vector<std::string> sample_of(const FlowHead& head, const Column& column, std::size_t rows) {
  std::vector<std::string> values;
  for (std::size_t row = 0; row < rows && values.size() < kSampledRows; ++row) {
    if (column.has_texts()) {
      const std::string_view text = trim_cell(column.texts[row]);
      if (!head.is_missing(text)) values.emplace_back(text);
    } else if (!column.numbers.empty() && !std::isnan(column.numbers[row])) {
      values.push_back(fmt::format("{}", column.numbers[row]));
    }
  }
  return values;
}

void find_numeric_columns(FlowHead& head) {
  for (const std::vector<std::string>& values : head.samples) {
    const auto numbers = std::ranges::count_if(values, [&](const std::string& text) {
      return number_in_cell(text, head.table.point).has_value();
    });
    head.table.numeric.push_back(10 * numbers >= 9 * std::ssize(values));
  }
}

void read_zeek_head(FlowHead& head, std::string_view lines) {
  head.syntax = FlowHead::Syntax::kZeek;
  head.table.dialect = {'\t', false};
  while (head.table.names.empty() && !lines.empty()) head.take_directive(take_line(lines));
  if (head.table.names.empty()) throw Error("{} has Zeek's header without #fields", head.file);
}

// A malformed line must not keep the rest from being read, so a second try ignores quotes.
TableHead read_tolerant_head(const std::string& file, std::string_view lines,
                             const ReadOptions& options, const FileLayout* known) {
  try {
    return read_table_head(file, TextSample(lines), options, known);
  } catch (const Error&) {
    std::string unquoted(lines);
    std::ranges::replace(unquoted, '"', ' ');
    return read_table_head(file, TextSample(unquoted), options, known);
  }
}

// A word or two above a wide table is a title or a cut line, and no header.
TableHead read_cell_head(const std::string& file, std::string_view lines, ReadOptions options,
                         const FileLayout* known) {
  TableHead head = read_tolerant_head(file, lines, options, known);
  const auto names = std::ranges::count_if(head.header_cells, [](auto& c) { return !c.empty(); });
  if (!head.has_header || options.header || names > 2) return head;
  options.header = "no";
  TableHead bare = read_tolerant_head(file, lines, options, known);
  return std::ssize(bare.names) > 2 * names + 1 ? bare : head;
}

// A published file without a header shows by its width, and by the place of its protocol.
void name_by_format(FlowHead& head, std::string_view lines) {
  const std::size_t width = head.table.names.size();
  for (const FlowFormat& format : known_formats()) {
    std::vector<std::string> columns = format.columns.names();
    if (width > columns.size() || width + 2 < columns.size()) continue;
    if (head.samples.empty()) sample_cells(head, lines);
    const auto& protocols = head.samples[format.categories.find_in(columns).value()];
    if (!NameList("tcp,udp,icmp").find_in(protocols)) continue;
    columns.resize(width);
    head.table.names = std::move(columns);
    head.has_names = true;
  }
}

bool is_zeek_log(std::string_view lines) {
  for (int count = 0; count < 8; ++count) {
    const std::string_view line = trim(take_line(lines));
    if (line.starts_with("#separator") || line.starts_with("#fields")) return true;
  }
  return false;
}

FlowHead empty_head(const std::string& file, const ReadOptions& options, const FileLayout* known) {
  FlowHead head = {file};
  head.table.missing = options.missing.value_or(known ? known->missing : head.table.missing);
  return head;
}

// The first line may be the end of one that was cut.
bool is_json_log(std::string_view lines) {
  lines = trim(lines);
  if (lines.starts_with('{')) return true;
  take_line(lines);
  return lines.starts_with("{\"");
}

}  // namespace

std::string_view take_line(std::string_view& lines) {
  std::string_view line = lines.substr(0, lines.find('\n'));
  line = line.substr(0, line.find('\r'));
  lines.remove_prefix(line.size());
  lines.remove_prefix(lines.starts_with("\r\n") ? 2 : std::min<std::size_t>(lines.size(), 1));
  return line;
}

bool FlowHead::is_missing(std::string_view text) const {
  return spells_missing(text) || std::ranges::count(table.missing, text) > 0;
}

void FlowHead::take_directive(std::string_view line) {
  line = trim(line);
  const auto value_of = [&](std::string_view directive) {
    const bool matches = line.starts_with(directive) && line.size() > directive.size();
    return matches ? trim(line.substr(directive.size() + 1)) : std::string_view();
  };
  if (const auto text = value_of("#separator"); !text.empty()) {
    table.dialect.separator = escaped_separator(text);
  }
  for (const std::string_view unset : {value_of("#unset_field"), value_of("#empty_field")}) {
    if (unset.empty() || std::ranges::count(table.missing, unset) > 0) continue;
    table.missing.emplace_back(unset);
  }
  if (const std::string fields(value_of("#fields")); !fields.empty()) {
    has_spaced_labels = fields.find("   ") != fields.npos;
    table.names = split(as_utf8(spaces_to_tabs(fields)), table.dialect.separator);
    format = &format_with(table.names);
  }
}

FlowHead read_flow_head(const std::string& file, std::string_view lines, const ReadOptions& options,
                        const FileLayout* known) {
  if (std::ranges::count(lines.substr(0, 64), '\0') > 16 && lines.find("\0\0", 0, 2) > 64) {
    throw Error("{} is not UTF-8 text; for UTF-16, give --encoding utf-16", file);
  }
  if (trim(lines).starts_with('[') && trim(trim(lines).substr(1)).starts_with('{')) {
    throw Error("{} is a JSON array; give one flow on each line, as jq -c '.[]' writes them", file);
  }
  FlowHead head = empty_head(file, options, known);
  if (is_json_log(lines)) {
    read_json_head(head, lines, known);
  } else if (is_zeek_log(lines)) {
    read_zeek_head(head, lines);
    if (known == nullptr) sample_cells(head, lines);
  } else {
    head.table = read_cell_head(file, lines, options, known);
    head.has_names = head.table.has_header;
    if (!head.has_names) {
      // Without a header below them, short lines are malformed flows and no titles.
      head.table.skipped_bytes = head.table.skipped_lines = 0;
      head.table.notices.clear();
    }
    if (known == nullptr) sample_cells(head, lines.substr(head.table.skipped_bytes));
    if (!head.has_names) name_by_format(head, lines);
    head.format = &format_with(head.table.names);
  }
  if (head.syntax != FlowHead::Syntax::kTable) find_numeric_columns(head);
  return head;
}

FlowHead read_flow_head(const Table& table, const ReadOptions& options, const FileLayout* known) {
  FlowHead head = empty_head("the table", options, known);
  head.has_names = table.columns.empty() || table.columns[0].name != default_column_name(0);
  for (const Column& column : table.columns) {
    head.table.names.emplace_back(trim_cell(column.name));
    if (known == nullptr || !head.has_names)
      head.samples.push_back(sample_of(head, column, table.rows));
  }
  if (!head.has_names) name_by_format(head, "");
  head.format = &format_with(head.table.names);
  find_numeric_columns(head);
  return head;
}

}  // namespace schuss::detect
