// Tells a LIBSVM file by its first lines, also if it has been through a spreadsheet.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace schuss {

/// Whether the first lines of a file are in this format, if they have more than labels.
std::optional<bool> is_libsvm(std::string_view start);

/// Whether most of those lines have its pairs, whatever else they have.
bool has_libsvm_pairs(std::string_view start);

/// How a file departs from the format.
struct LibsvmDialect {
  /// Lines above the rows, such as a header, or the numbers of rows and features.
  std::size_t title_lines = 0;
  /// Whether commas, semicolons and quotes stand for spaces.
  bool has_cells = false;

  /// None unless the lines, read in that way, can be nothing but labels and pairs. A file that
  /// starts with a plain row gets none either.
  static std::optional<LibsvmDialect> of_export(std::string_view start);

  /// Overwrites comments, and what stands for a space, with spaces. `text` is whole lines.
  void clean(std::span<char> text) const;
};

}  // namespace schuss
