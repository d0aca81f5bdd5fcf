// Decides what each of a table's columns is for, and finds those columns again in other files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schuss/data/layout.h"
#include "schuss/data/table.h"
#include "schuss/io/read_options.h"
#include "schuss/io/table/head.h"

namespace schuss {

struct ChosenLayout {
  FileLayout layout;
  std::vector<ColumnUse> uses;  ///< For each field.
  std::vector<std::string> notices;
};

/// For training data, from the options and what the columns hold.
ChosenLayout choose_layout(const std::string& file, const TableHead& head,
                           const ReadOptions& options);

/// For each field, its column in the file, if it has one. Columns match by name where both sides
/// have a header, and otherwise by position. Throws Error if a feature is absent.
std::vector<std::optional<std::size_t>> locate_fields(const std::string& file,
                                                      const TableHead& head,
                                                      const FileLayout& layout);

/// The column that the user means by a name, or by a number from 1. `option` is for the message.
std::size_t find_column(const std::string& file, const TableHead& head, std::string_view option,
                        const std::string& name);

}  // namespace schuss
