#include "schuss/detect/logs/flow_parser.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/io/table/row_parser.h"
#include "schuss/kernels/text_scan.h"

namespace schuss::detect {
namespace {

bool is_unset(std::string_view address) { return address.empty() || address == "0.0.0.0"; }

// The lines of a block in which offsets lie. The offsets must not fall.
class LineCounter {
 public:
  LineCounter(std::string_view text, std::uint32_t first) : text_(text), line_(first) {}

  std::uint32_t line_at(std::size_t offset) {
    line_ += kernels::count_line_ends(text_.substr(counted_, offset - counted_));
    counted_ = offset;
    return line_;
  }

 private:
  std::string_view text_;
  std::uint32_t line_;
  std::size_t counted_ = 0;
};

class CellParser final : public FlowParser {
 public:
  explicit CellParser(BlockBuilder& out)
      : plan_(*out.plan()),
        out_(out),
        rows_(plan_.head.table, BadRows::kSkip, plan_.binding.numbers,
              plan_.wants_times ? plan_.binding.texts[kTime] : std::nullopt) {
    for (std::size_t i = 0; i < plan_.binding.texts.size(); ++i) {
      if (const auto column = plan_.binding.texts[i]) text_columns_.emplace_back(i, *column);
    }
  }

  void parse(std::span<char> lines, std::uint32_t first, std::size_t count) override {
    const std::string_view text(lines.data(), lines.size());
    if (plan_.head.has_spaced_labels) {
      for (auto at = text.find("   "); at != text.npos; at = text.find("   ", at + 3))
        lines[at] = '\t';
    }
    rows_.parse(lines);
    has_quotes_ = plan_.head.table.dialect.quotes && text.find('"') != text.npos;

    LineCounter flows(text, first);
    const bool has_gaps = rows_.size() != count;
    for (std::uint32_t row = 0; row < rows_.size(); ++row) {
      take_row(row,
               has_gaps ? flows.line_at(rows_.cells().offset(rows_.first_cell(row))) : first + row);
    }
    LineCounter others(text, first);
    for (const auto& [offset, fault] : rows_.skipped()) {
      const std::uint32_t line = others.line_at(offset);
      fault.empty() ? out_.block().totals.push_back(line) : out_.reject(line, fault);
    }
    std::ranges::sort(out_.block().malformed, {}, &FlowBlock::Malformed::line);
  }

 private:
  void take_row(std::size_t row, std::uint32_t line) {
    const std::size_t count = plan_.binding.numbers.size();
    const double* const numbers = rows_.numbers(row);
    out_.start();
    std::copy_n(numbers, count, out_.numbers());
    const Cells& cells = rows_.cells();
    const std::size_t first = rows_.first_cell(row);
    std::string_view* const texts = out_.texts();
    for (const auto& [i, column] : text_columns_) {
      const std::string_view raw = cells.raw(first + column);
      const bool is_escaped = has_quotes_ && raw.find('"') != raw.npos;
      texts[i] = out_.text_in(is_escaped ? out_.keep(cells.text(first + column)) : raw);
    }
    out_.finish(line, rows_.numbers_in_row() > count ? numbers[count] : 0);
  }

  const ParsePlan& plan_;
  BlockBuilder& out_;
  RowParser rows_;
  // Each text's place, and its column.
  std::vector<std::pair<std::size_t, std::size_t>> text_columns_;
  bool has_quotes_ = false;
};

}  // namespace

std::optional<double> FlowBlock::time_of(std::size_t row) const {
  if (!keys.empty()) return keys[row].time;
  const std::string_view text = texts_of(row)[kTime];
  return text.empty() ? std::nullopt : times.seconds_of(text);
}

std::unique_ptr<FlowParser> make_cell_parser(BlockBuilder& builder) {
  return std::make_unique<CellParser>(builder);
}

void BlockBuilder::use(std::shared_ptr<const ParsePlan> plan) {
  has_stale_texts_ = plan_ != nullptr;
  plan_ = std::move(plan);
  block_.times = plan_->head.times;
  block_.number_count = plan_->number_count;
  block_.text_count = plan_->binding.texts.size();
  std::ranges::fill(std::span(block_.texts).subspan(block_.rows() * block_.text_count), "");
  for (std::size_t c = '!'; c <= '~'; ++c) is_plain_start_[c] = c != '-';
  for (const std::string& missing : plan_->head.table.missing) {
    is_plain_start_[static_cast<unsigned char>(missing[0])] = false;
  }
  missing_numbers_ = plan_->head.table.missing_numbers();
}

void BlockBuilder::clear(std::size_t line_count) {
  block_.line_count = line_count;
  block_.other_events.clear();
  block_.malformed.clear();
  block_.totals.clear();
  block_.other_keys.clear();
  block_.lines.clear();
  block_.keys.clear();
  if (std::exchange(has_stale_texts_, false)) std::ranges::fill(block_.texts, "");
  memory_.release();
}

void BlockBuilder::grow() {
  const std::size_t rows = 2 * block_.rows() + 1;
  block_.numbers.resize(rows * block_.number_count);
  block_.texts.resize(rows * block_.text_count);
}

// Its column may be a feature too.
void BlockBuilder::respell_port(std::size_t role) {
  const std::optional<std::uint16_t> port = plan_->head.ports.respelt(texts()[role]);
  if (!port) return;
  const Binding& binding = plan_->binding;
  const std::string_view digits = keep(static_cast<double>(*port));
  for (std::size_t i = 0; i < binding.texts.size(); ++i) {
    if (binding.texts[i] == binding.texts[role]) texts()[i] = digits;
  }
  for (std::size_t i = 0; i < binding.numbers.size(); ++i) {
    if (binding.numbers[i] == binding.texts[role]) numbers()[i] = *port;
  }
}

void BlockBuilder::finish(std::uint32_t line, double seconds) {
  std::string_view* const roles = texts();
  if (!roles[kEvent].empty() && roles[kEvent] != plan_->head.format->event) {
    return block_.other_events.push_back(line);
  }
  if (!roles[kSource6].empty() && is_unset(roles[kSource])) roles[kSource] = roles[kSource6];
  if (!roles[kDestination6].empty() && is_unset(roles[kDestination])) {
    roles[kDestination] = roles[kDestination6];
  }
  for (const std::size_t role : {kSourcePort, kDestinationPort}) {
    // Most ports are plain digits, and this runs for each flow.
    if (std::ranges::any_of(roles[role], [](char c) { return c < '0' || c > '9'; }))
      respell_port(role);
  }
  if (plan_->wants_times) {
    const std::optional<double> time = seconds > 0 && seconds < kLargestSeconds
                                           ? block_.times.seconds_of(seconds)
                                           : block_.times.seconds_of(roles[kTime]);
    if (!time) return reject(line, fmt::format("{} is not a time", quote(as_utf8(roles[kTime]))));
    block_.keys.push_back(
        FlowKeys::of(*time, roles[kSource], roles[kDestination], roles[kDestinationPort]));
  }
  for (const double missing : missing_numbers_) {
    std::replace(numbers(), numbers() + plan_->binding.numbers.size(), missing, std::nan(""));
  }
  block_.lines.push_back(line);
}

void BlockBuilder::reject(std::uint32_t line, std::string reason) {
  block_.malformed.push_back({line, std::move(reason)});
}

std::optional<double> BlockBuilder::number_in(std::string_view cell, std::size_t column,
                                              std::uint32_t line) {
  const std::string_view text = trim_cell(cell);
  std::optional<double> number = plan_->head.table.number_in(text);
  if (!number) number = parse_duration(text);
  if (!number) reject(line, plan_->head.table.not_a_number(text, column));
  return number;
}

std::string_view BlockBuilder::unusual_text(std::string_view cell) const {
  if (cell.size() != 1 || cell[0] != '-') cell = trim_cell(cell);
  const bool missing = cell == "-" || std::ranges::count(plan_->head.table.missing, cell) > 0;
  return missing ? std::string_view() : cell;
}

std::string_view BlockBuilder::keep(std::string_view text) {
  char* const copy = static_cast<char*>(memory_.allocate(text.size() + 1, 1));
  return {copy, text.copy(copy, text.size())};
}

std::string_view BlockBuilder::keep(double number) {
  if (std::isnan(number)) return {};
  char digits[32];
  const bool whole = std::abs(number) < 0x1p63 && number == std::trunc(number);
  const auto written =
      whole ? std::to_chars(digits, std::end(digits), static_cast<std::int64_t>(number))
            : std::to_chars(digits, std::end(digits), number);
  return keep({digits, written.ptr});
}

void take_table_rows(const Table& table, std::size_t first, std::size_t count,
                     BlockBuilder& builder) {
  const auto& [numbers, texts] = builder.plan()->binding;
  builder.clear(count);
  for (std::uint32_t line = 0; line < count; ++line) {
    const std::size_t row = first + line;
    builder.start();
    std::optional<double> number = 0;
    for (std::size_t i = 0; i < numbers.size() && number; ++i) {
      const Column& column = table.columns[numbers[i]];
      number = column.has_texts() ? builder.number_in(column.texts[row], numbers[i], line)
                                  : column.numbers[row];
      builder.numbers()[i] = number.value_or(0);
    }
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (!texts[i]) continue;
      const Column& column = table.columns[*texts[i]];
      builder.texts()[i] = builder.text_in(column.has_texts() ? column.texts[row]
                                                              : builder.keep(column.numbers[row]));
    }
    if (number) builder.finish(line);
  }
}

}  // namespace schuss::detect
