// Which columns a detector reads, and where a file has them.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/data/layout.h"
#include "schuss/detect/logs/flow_head.h"
#include "schuss/detect/logs/flow_time.h"
#include "schuss/detect/options.h"

namespace schuss::detect {

/// The category that one-way records gain, and its values. See ReplyFinder.
inline constexpr std::string_view kDirection = "request_or_reply";
inline constexpr std::string_view kRequest = "request";
inline constexpr std::string_view kReply = "reply";

struct LeftOutColumn {
  std::string name;
  std::string reason;
};

/// The place of the one that is spelt just so.
std::optional<std::size_t> place_among(std::span<const std::string> names, std::string_view name);

struct FlowSchema {
  std::string format;
  FileLayout layout;  ///< Of the training file, for later files that have no names.
  std::vector<std::string> numbers;
  std::vector<std::string> categories;
  std::array<std::string, kRoles> roles;  ///< Empty where training had no such column.
  std::vector<std::string> benign;
  bool counts_hosts = false;
  std::vector<LeftOutColumn> left_out;
  /// Detectors from schuss 0.1 have none, and count hosts by times as they are written.
  std::optional<TimeFormat> times;
  /// Columns that some training flows lacked, so that lines of JSON may leave them out.
  std::vector<std::string> optional;
  /// While training: the categories that were empty in the first flows, and may yet be numbers.
  std::vector<std::string> undecided;
  /// Whether the host counts include those over hours, which detectors from schuss 0.1 lack.
  bool counts_hours = false;
  /// The number that says how many bytes a flow's source sent. Empty if there is none.
  std::string sent_bytes;

  std::optional<std::size_t> sent_bytes_number() const;
  /// The place of kDirection, if the flows are one-way records.
  std::optional<std::size_t> direction_category() const;
  std::size_t host_count_fields() const;
  /// The numbers that a flow has: those of its columns, and then its hosts' counts.
  std::size_t number_count() const { return numbers.size() + host_count_fields(); }
  /// Fields are all those numbers, and then the categories.
  std::size_t field_count() const { return number_count() + categories.size(); }
  std::string field_name(std::size_t field) const;
};

/// Places among a file's columns.
struct Binding {
  std::vector<std::size_t> numbers;
  /// For each role, and then for each category.
  std::vector<std::optional<std::size_t>> texts;
};

FlowSchema choose_schema(const FlowHead& head, const DetectOptions& options,
                         const FlowOptions& reading);

/// Throws Error, with their names, if the file lacks columns that the schema needs.
Binding bind_columns(const FlowHead& head, const FlowSchema& schema, const FlowOptions& reading);

}  // namespace schuss::detect
