#include "schuss/detect/logs/flow_head.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/detect/logs/json_flows.h"
#include "schuss/io/table/row_parser.h"
#include "schuss/kernels/text_scan.h"

namespace schuss::detect {
namespace {

// Training chooses the columns from the sample. Scoring needs it only to find and read the times.
std::size_t rows_to_sample(const HeadHints& hints) { return hints.layout == nullptr ? 2000 : 100; }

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

void sample_cells(FlowHead& head, std::string_view lines, std::size_t most) {
  std::string text(kernels::kTextMargin, ' ');
  for (std::size_t count = 0; count < most && !lines.empty();) {
    const std::string line(pop_line(lines));
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    text.append(head.has_spaced_labels ? spaces_to_tabs(line) : line).push_back('\n');
    ++count;
  }
  const std::size_t size = text.size() - kernels::kTextMargin;
  text.append(kernels::kTextMargin, ' ');
  RowParser rows(head.table, BadRows::kSkip, {});
  head.samples.resize(head.table.names.size());
  try {
    rows.parse({&text[kernels::kTextMargin], size});
  } catch (const BadText&) {
    return;  // Reading the flows will report it, with its line.
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t column = 0; column < head.samples.size(); ++column) {
      std::string cell = rows.cells().text(rows.first_cell(row) + column);
      if (!head.table.is_missing(cell)) head.samples[column].push_back(std::move(cell));
    }
  }
}

std::vector<std::string> sample_of(const FlowHead& head, const Column& column, std::size_t rows,
                                   std::size_t most) {
  std::vector<std::string> values;
  for (std::size_t row = 0; row < rows && values.size() < most; ++row) {
    if (column.has_texts()) {
      const std::string_view text = trim_cell(column.texts[row]);
      if (!head.table.is_missing(text)) values.emplace_back(text);
    } else if (!column.numbers.empty() && !std::isnan(column.numbers[row])) {
      values.push_back(fmt::format("{}", column.numbers[row]));
    }
  }
  return values;
}

void read_zeek_head(FlowHead& head, std::string_view lines) {
  head.syntax = FlowHead::Syntax::kZeek;
  head.table.dialect = {'\t', false};
  while (head.table.names.empty() && !lines.empty()) head.take_directive(pop_line(lines));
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

// A published file without a header shows by its width, and by the place of its protocol or action.
void name_by_format(FlowHead& head) {
  const std::size_t width = head.table.names.size();
  for (const FlowFormat& format : known_formats()) {
    std::vector<std::string> columns = format.columns.names();
    if (width > columns.size() || width + 2 < columns.size()) continue;
    const std::size_t telling = format.categories.find_in(columns).value();
    if (telling >= head.samples.size()) continue;
    if (!NameList("tcp,udp,icmp,accept,reject").find_in(head.samples[telling])) continue;
    columns.resize(width);
    head.table.names = std::move(columns);
    head.has_names = true;
  }
}

bool is_zeek_log(std::string_view lines) {
  for (int count = 0; count < 8; ++count) {
    const std::string_view line = trim(pop_line(lines));
    if (line.starts_with("#separator") || line.starts_with("#fields")) return true;
  }
  return false;
}

FlowHead empty_head(const std::string& file, const HeadHints& hints) {
  FlowHead head = {file};
  if (hints.layout != nullptr) head.table.missing = hints.layout->missing;
  if (hints.options.missing) head.table.missing = *hints.options.missing;
  return head;
}

// The first line may be the end of one that was cut.
bool is_json_log(std::string_view lines) {
  lines = trim(lines);
  if (lines.starts_with('{')) return true;
  pop_line(lines);
  return lines.starts_with("{\"");
}

}  // namespace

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

FlowHead read_flow_head(const std::string& file, std::string_view lines, const HeadHints& hints) {
  // A log that was emptied while it was being written starts with a run of zeros. UTF-16 has none.
  if (std::ranges::count(lines.substr(0, 64), '\0') > 16 && lines.find("\0\0", 0, 2) > 64) {
    throw not_text(file);
  }
  if (trim(lines).starts_with('[') && trim(trim(lines).substr(1)).starts_with('{')) {
    throw Error("{} is a JSON array; give one flow on each line, as jq -c '.[]' writes them", file);
  }
  FlowHead head = empty_head(file, hints);
  if (is_json_log(lines)) {
    read_json_head(head, lines, hints);
  } else if (is_zeek_log(lines)) {
    read_zeek_head(head, lines);
    sample_cells(head, lines, rows_to_sample(hints));
  } else {
    head.table = read_cell_head(file, lines, hints.options, hints.layout);
    head.has_names = head.table.has_header;
    if (!head.has_names) {
      // Without a header below them, short lines are malformed flows and no titles.
      head.table.skipped_bytes = head.table.skipped_lines = 0;
      head.table.notices.clear();
    }
    sample_cells(head, lines.substr(std::min(head.table.skipped_bytes, lines.size())),
                 rows_to_sample(hints));
    if (!head.has_names) name_by_format(head);
    head.format = &format_with(head.table.names);
  }
  return head;
}

FlowHead read_flow_head(const Table& table, const HeadHints& hints) {
  FlowHead head = empty_head("the table", hints);
  head.has_names = table.columns.empty() || table.columns[0].name != default_column_name(0);
  for (const Column& column : table.columns) {
    head.table.names.emplace_back(trim_cell(column.name));
    head.samples.push_back(sample_of(head, column, table.rows, rows_to_sample(hints)));
  }
  if (!head.has_names) name_by_format(head);
  head.format = &format_with(head.table.names);
  return head;
}

}  // namespace schuss::detect
