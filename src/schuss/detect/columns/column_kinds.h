// Tells addresses, times and identifiers by a column's first values, which are not missing.
//
// Names, counters and dates are told as in any table. But a table keeps such a column if it
// predicts the label, and a detector never does: an attacker picks the address and the hour.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "schuss/detect/logs/flow_head.h"

namespace schuss::detect {

bool are_addresses(std::span<const std::string> values);
/// Whether they can be read as times at all, as any numbers can.
bool can_be_times(std::span<const std::string> values);
/// Whether they are moments in the calendar.
bool are_moments(std::span<const std::string> values);
/// Whether they never fall, as seconds from the start of a capture do not.
bool are_elapsed_times(std::span<const std::string> values);

/// Whether many flows come from a service's port, or from one that others go to, as replies do.
bool show_replies(std::span<const std::string> source_ports,
                  std::span<const std::string> destination_ports);

/// As in any table, except that durations are numbers.
ColumnFacts flow_column_facts(const TableHead& head, std::span<const std::string> values);

/// The first column whose values are moments in the calendar.
std::optional<std::size_t> find_times(const FlowHead& head);

/// Why the column is no feature. Empty if it is one.
std::string reason_to_leave_out(const std::string& name, std::span<const std::string> values,
                                bool is_numeric);

}  // namespace schuss::detect
