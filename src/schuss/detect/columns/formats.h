// All that is known about the layouts in which flows are published and logged.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace schuss::detect {

/// What follows a collector's prefix, such as "netflow." or "iana:".
std::string_view without_prefix(std::string_view name);

/// Names with commas between them. They match without regard to case, spaces and punctuation.
class NameList {
 public:
  constexpr NameList(const char* names = "") : names_(names) {}  // Implicit, for the tables.

  bool empty() const { return names_.empty(); }
  std::vector<std::string> names() const;
  bool has(std::string_view name) const;
  /// The same, also after a prefix.
  bool has_ending_of(std::string_view name) const;
  /// The place in `columns` of the earliest name in the list that is there.
  std::optional<std::size_t> find_in(std::span<const std::string> columns) const;

 private:
  std::string_view names_;
};

/// Columns that say which flow a row is, or what it was. Only the port can also be a feature.
enum FlowRole : std::size_t {
  kTime,
  kId,
  kSource,
  kSourcePort,
  kDestination,
  kDestinationPort,
  kLabel,
  kKind,     ///< Names the attack, where the label only says that there is one.
  kSource6,  ///< Where IPv6 addresses have columns of their own, as has the next.
  kDestination6,
  kEvent,  ///< Tells flows from other records.
  kRoles
};

struct RoleFacts {
  const char* key;     ///< In alerts and model files.
  const char* reason;  ///< Why it is no feature.
  NameList names;      ///< In order of preference.
};
extern const std::array<RoleFacts, kRoles> kRoleFacts;

/// The column with the role's most preferred name, as it is or after a prefix.
std::optional<std::size_t> find_role(std::size_t role, std::span<const std::string> columns);

/// The labels that mean a benign flow, unless the user names others.
extern const NameList kBenignLabels;
/// What stands in place of a label.
extern const NameList kNoLabels;
/// Labels that mean an attack without naming it.
extern const NameList kAttackFlags;
/// What programs call the rows' numbers, which may be in any order.
extern const NameList kRowNumbers;
/// They are categories in any layout, though they may hold numbers.
extern const NameList kProtocolColumns;
/// So are these: flags, types and the numbers of interfaces.
extern const NameList kCodeColumns;
/// What an exporter says of itself, its clock or the route, and not of the flow.
extern const NameList kExporterColumns;
/// The bytes that a flow's source sent.
extern const NameList kSentBytesColumns;
/// Columns in which letter case has a meaning. In Zeek's history it is the direction.
extern const NameList kCaseSensitiveColumns;
/// Names that a column of times may have, but so may any other.
extern const NameList kVagueTimeNames;

struct FlowFormat {
  std::string_view name;
  /// A file that has all these columns has this format.
  NameList signature;
  /// If it is published without a header: its columns, of which the last two may be absent.
  NameList columns;
  /// If sites add columns of their own: the only ones that are features.
  NameList features;
  /// The features that are not numbers.
  NameList categories;
  /// Keys that a line of JSON leaves out when they are unset.
  NameList optional;
  NameList identifiers;
  NameList restate_label;
  /// Patterns for the labels of benign flows, and for those that say nothing of a flow.
  NameList benign;
  NameList unlabelled;
  /// If the log holds other events too: the key and the value that mark a flow.
  std::string_view event_key;
  std::string_view event;
  /// What a flow event has besides its features, since the log may start with other events.
  NameList event_columns;
  /// Whether each direction of a connection has its own record.
  bool is_one_way = false;

  /// For any other table, the columns' values must show what they are.
  bool is_known() const { return !signature.empty(); }
};

std::span<const FlowFormat> known_formats();
const FlowFormat& format_with(std::span<const std::string> columns);
const FlowFormat& format_named(std::string_view name);
extern const std::string_view kSuricata;

/// Whether a column is one in which NetFlow counts milliseconds since the router started.
bool counts_uptime(std::span<const std::string> columns, std::size_t column);

/// For a column of IPv4 addresses such as src4_addr, the name of its twin for IPv6. Otherwise
/// empty.
std::string ipv6_twin(std::string name);
/// IANA's name for a protocol's number in lower case, or else the text as it is.
std::string_view protocol_name(std::string_view text);

/// One name for a column that the releases of a data set spell in different ways.
std::string usual_column_name(const std::string& name);

/// A label in UTF-8, with a plain hyphen for each of the dashes that CIC's files have.
std::string tidy_label(std::string_view label);

}  // namespace schuss::detect
