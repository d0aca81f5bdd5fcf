// What the first lines of a log or a table say about the rest.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schuss/data/table.h"
#include "schuss/detect/columns/formats.h"
#include "schuss/detect/columns/ports.h"
#include "schuss/detect/logs/flow_time.h"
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
  TimeReading times;
  PortSpelling ports;
  /// The first flows, as [column][flow], without their missing values.
  std::vector<std::vector<std::string>> samples;

  /// Follows a line of Zeek's that starts with #. These come again wherever logs were joined.
  void take_directive(std::string_view line);
};

/// What is known of a file before it is read.
struct HeadHints {
  const ReadOptions& options;
  const FileLayout* layout =
      nullptr;  ///< Of the training data if there is a model, as is the next.
  std::string_view format;
  /// Keys that lines of JSON may have, though the first lines lack them.
  std::span<const std::string> optional_keys;
};

/// `lines` are whole.
FlowHead read_flow_head(const std::string& file, std::string_view lines, const HeadHints& hints);
FlowHead read_flow_head(const Table& table, const HeadHints& hints);

/// The values of a sample as TableHead::facts_of takes them.
inline std::vector<std::string_view> views_of(std::span<const std::string> values) {
  return {values.begin(), values.end()};
}

}  // namespace schuss::detect
