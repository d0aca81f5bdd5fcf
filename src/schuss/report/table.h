// A table of text, for a terminal or a page.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace schuss::report {

struct Table {
  /// The first row is the header.
  std::vector<std::vector<std::string>> rows;
  /// How many columns, from the left, hold names. The rest hold numbers, and align to the right.
  std::size_t name_columns = 1;
};

/// With a line break in place of each space after which a word would reach past `width`.
std::string wrapped(const std::string& text, std::size_t width = 100);
/// Cut between characters, to about `most` bytes.
std::string abridged(std::string_view text, std::size_t most);

std::string to_plain_text(const Table& table);
std::string to_html(const Table& table);

}  // namespace schuss::report
