// Splits a table's text into rows and cells.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/base/buffer.h"

namespace schuss {

struct Dialect {
  char separator = ',';  ///< A space stands for any run of spaces and tabs.
  /// A cell that starts with a quote runs to the closing one, and "" inside is a quote (RFC 4180).
  bool quotes = true;
  /// A line with nothing in its cells is a row if it has this many, and is otherwise left out.
  std::size_t cells_of_empty_row = SIZE_MAX;

  /// The length of the whole rows at the start of `text`.
  std::size_t whole_rows(std::string_view text) const;
  /// Whole rows, up to the end of the last that has anything but separators and white space.
  std::string_view without_empty_end(std::string_view rows) const;
};

/// The cells of one block, numbered through all its rows.
class Cells {
 public:
  struct Row {
    std::uint32_t first;  ///< Its first cell.
    std::uint32_t size;
  };

  /// Cell i lies strictly between two offsets. Both arrays have kernels::kTextMargin to spare.
  struct Bounds {
    const char* text;
    const std::uint32_t* before;
    const std::uint32_t* after;
  };

  /// `text` is as for BlockWorker::parse, and must outlive the cells. Throws BadText.
  void split(std::string_view text, Dialect dialect);

  const std::vector<Row>& rows() const { return rows_; }
  std::size_t size() const { return size_; }
  Bounds bounds() const { return {text_.data(), before_.data(), after_.data()}; }

  std::uint32_t offset(std::size_t cell) const { return before_[cell] + 1; }
  /// As it is written, inside its quotes if it has any.
  std::string_view raw(std::size_t cell) const {
    return {text_.data() + offset(cell), after_[cell] - offset(cell)};
  }
  bool is_blank(std::size_t cell) const;
  /// Appends what the cell says: without space around it, and with doubled quotes made single.
  void append_text(std::size_t cell, std::string& out) const;
  std::string text(std::size_t cell) const;

 private:
  const std::uint32_t* closing_quote(const std::uint32_t* mark, const std::uint32_t* end) const;
  void end_row(std::size_t first);

  std::string_view text_;
  Dialect dialect_;
  Buffer<std::uint32_t> marks_;
  Buffer<std::uint32_t> before_;
  Buffer<std::uint32_t> after_;
  std::size_t size_ = 0;
  std::vector<Row> rows_;
};

}  // namespace schuss
