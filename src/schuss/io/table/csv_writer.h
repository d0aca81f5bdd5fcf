#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/base/option.h"

namespace schuss {

/// Text as one CSV cell (RFC 4180). Text that a spreadsheet would run as a formula gets an
/// apostrophe in front; a signed number does not.
std::string csv_cell(std::string_view text);

/// Makes cells of the data's own text, such as ids and class names, which a program may need to
/// find again. Several threads may call it at once.
class DataCells {
 public:
  /// As csv_cell, but `raw` cells never get the apostrophe.
  explicit DataCells(bool raw) : raw_(raw) {}

  std::string operator()(std::string_view text) const;
  /// Adds a notice if any cell got an apostrophe.
  void tell(std::vector<std::string>& notices) const;

 private:
  bool raw_;
  mutable std::atomic<bool> changed_ = false;
};

Option raw_cells_option(bool& field);

}  // namespace schuss
