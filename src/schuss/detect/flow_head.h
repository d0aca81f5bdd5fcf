// What the first lines of a log or a table say about the rest.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schuss/data/table.h"
#include "schuss/detect/formats.h"
#include "schuss/io/table/head.h"

namespace schuss::detect {

struct FlowHead {
  enum class Syntax { kTable, kZeek, kJson };

  std::string file;
  Syntax syntax = Syntax::kTable;
  const FlowFormat* format = nullptr;
  /// The keys of JSON are its `names`, with a full stop between an object's and its member's.
  TableHead table;
  /// Whether the names come from the file or its format, and are not made up.
  bool has_names = true;
  /// IoT-23 has three spaces for a tab before each of its labels.
  bool has_spaced_labels = false;
  /// The first flows, as [column][flow], without their missing values. Only training needs them.
  std::vector<std::vector<std::string>> samples;

  bool is_missing(std::string_view text) const;
  /// Follows a line of Zeek's that starts with #. These come again wherever logs were joined.
  void take_directive(std::string_view line);
};

/// `lines` are whole. `known` is the layout of the training data, if there is a model.
FlowHead read_flow_head(const std::string& file, std::string_view lines, const ReadOptions& options,
                        const FileLayout* known);
FlowHead read_flow_head(const Table& table, const ReadOptions& options, const FileLayout* known);

/// The first of `lines`, without its end. It is taken off them.
std::string_view take_line(std::string_view& lines);

}  // namespace schuss::detect
