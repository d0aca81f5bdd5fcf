#include "schuss/io/table/cells.h"

#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/io/appender.h"
#include "schuss/io/text/text_lines.h"
#include "schuss/kernels/text_scan.h"

namespace schuss {
namespace {

// A quote elsewhere, as in 5'11", is an ordinary character.
bool starts_cell(std::string_view text, std::size_t place, char separator) {
  while (place > 0 && text[place - 1] == ' ' && separator != ' ') --place;
  if (place == 0) return true;
  const char c = text[place - 1];
  return c == separator || is_line_end(c) || (separator == ' ' && c == '\t');
}

}  // namespace

std::size_t Dialect::whole_rows(std::string_view text) const {
  std::size_t whole = whole_lines(text);
  if (!quotes || whole == 0) return whole;
  // Finds the quoted cells, then steps back over any that hold the last line end.
  std::vector<std::pair<std::size_t, std::size_t>> quoted;
  for (std::size_t open = text.find('"'); open < whole; open = text.find('"', open + 1)) {
    if (!starts_cell(text, open, separator)) continue;
    std::size_t close = text.find('"', open + 1);
    while (close < text.size() - 1 && text[close + 1] == '"') close = text.find('"', close + 2);
    quoted.emplace_back(open, close);
    if (close == text.npos) break;
    open = close;
  }
  for (; !quoted.empty() && whole <= quoted.back().second; quoted.pop_back()) {
    const std::size_t open = quoted.back().first;
    if (whole > open) whole = whole_lines(text.substr(0, open + 1));
  }
  return whole;
}

std::string_view Dialect::without_empty_end(std::string_view rows) const {
  const std::size_t last = rows.find_last_not_of(std::string{separator, ' ', '\t', '\r', '\n'});
  if (last == rows.npos) return rows.substr(0, 0);
  const std::size_t end = rows.find_first_of("\r\n", last);
  return rows.substr(0, end + (rows.substr(end, 2) == "\r\n" ? 2 : 1));
}

void Cells::split(std::string_view text, Dialect dialect) {
  using kernels::kTextMargin;
  text_ = text;
  dialect_ = dialect;
  const char separator = dialect.separator;
  const bool blanks = separator == ' ';
  const std::uint32_t* mark = room_for(marks_, text.size() + kTextMargin);
  const std::uint32_t* const end =
      mark + kernels::find_marks(
                 text, {separator, blanks ? '\t' : separator, dialect.quotes ? '"' : separator},
                 marks_.data());
  std::uint32_t* const before = room_for(before_, end - mark + kTextMargin);
  std::uint32_t* const after = room_for(after_, end - mark + kTextMargin);
  rows_.clear();
  size_ = 0;

  std::size_t cell = 0;
  std::uint32_t previous = -1;
  for (; mark < end; ++mark) {
    // Most marks only end a cell, and need none of the tests below.
    for (; !blanks && mark + 1 < end && text[*mark] == separator; ++mark) {
      before[cell] = previous;
      after[cell++] = previous = *mark;
    }
    before[cell] = previous;
    after[cell] = *mark;
    if (text[*mark] == '"') [[unlikely]] {
      if (!starts_cell(text, *mark, separator)) continue;
      before[cell] = *mark;
      mark = closing_quote(mark, end);
      after[cell++] = *mark++;
    } else {
      cell += !blanks || *mark != previous + 1;
    }
    previous = *mark;
    if (is_line_end(text[previous])) {
      end_row(std::exchange(size_, cell));
      cell = size_;
    }
  }
}

// Between the closing quote and the mark after it, there may be only spaces.
const std::uint32_t* Cells::closing_quote(const std::uint32_t* mark,
                                          const std::uint32_t* end) const {
  const std::uint32_t open = *mark;
  for (++mark; mark < end; ++mark) {
    if (text_[*mark] != '"') continue;
    if (text_[*mark + 1] == '"') {
      ++mark;
    } else if (text_.find_first_not_of(' ', *mark + 1) >= mark[1] && text_[mark[1]] != '"') {
      return mark;
    } else {
      break;
    }
  }
  const std::string_view rest = text_.substr(open);
  throw BadText(open,
                "unclosed quote: no quote ends the cell that starts {}; if quotes in this file are "
                "ordinary characters, give --quotes no",
                quote(rest.substr(0, rest.find_first_of("\r\n"))));
}

void Cells::end_row(std::size_t first) {
  std::size_t filled = first;
  while (filled < size_ && is_blank(filled)) ++filled;
  // In a table of one column, "" is how a row with a missing value differs from a blank line.
  const bool lone_quotes = size_ == first + 1 && text_[after_[first]] == '"';
  if (filled == size_ && !lone_quotes && size_ - first < dialect_.cells_of_empty_row) {
    size_ = first;
  } else {
    rows_.push_back({static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(size_ - first)});
  }
}

bool Cells::is_blank(std::size_t cell) const {
  return std::ranges::all_of(raw(cell), [](char c) { return c == ' ' || c == '\t'; });
}

void Cells::append_text(std::size_t cell, std::string& out) const {
  std::string_view rest = trim_cell(raw(cell));
  if (dialect_.quotes && text_[after_[cell]] == '"') {
    for (std::size_t i = rest.find('"'); i != rest.npos; i = rest.find('"')) {
      out += rest.substr(0, i + 1);
      rest.remove_prefix(i + 2);
    }
  }
  out += rest;
}

std::string Cells::text(std::size_t cell) const {
  std::string out;
  append_text(cell, out);
  return out;
}

}  // namespace schuss
