// Decides what each column of the training data is for.
#include <algorithm>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/detect/columns/column_kinds.h"
#include "schuss/detect/columns/schema.h"
#include "schuss/io/table/layout.h"

namespace schuss::detect {
namespace {

using Values = std::span<const std::string>;

std::string sent_bytes_among(const std::vector<std::string>& numbers) {
  std::vector<std::string> names(numbers.size());
  std::ranges::transform(numbers, names.begin(), usual_column_name);
  std::optional<std::size_t> place = kSentBytesColumns.find_in(names);
  if (!place) {
    for (std::string& name : names) name = std::string(without_prefix(name));
    place = kSentBytesColumns.find_in(names);
  }
  return place ? numbers[*place] : "";
}

class SchemaChooser {
 public:
  SchemaChooser(const FlowHead& head, const DetectOptions& options, const FlowOptions& reading)
      : head_(head), names_(head.table.names), options_(options), reading_(reading) {
    for (const Values values : head.samples)
      facts_.push_back(flow_column_facts(head.table, values));
  }

  FlowSchema choose() && {
    schema_.format = head_.format->name;
    schema_.layout = {.has_header = head_.has_names,
                      .decimal_comma = head_.table.point == ',',
                      .missing = reading_.table.missing.value_or(std::vector<std::string>())};
    schema_.benign = kBenignLabels.names();
    std::ranges::copy(head_.format->benign.names(), std::back_inserter(schema_.benign));
    if (reading_.benign) schema_.benign = *reading_.benign;
    force("numeric", options_.numeric, ColumnUse::kNumber);
    force("categorical", options_.categorical, ColumnUse::kCategory);
    force("ignore", options_.ignore, ColumnUse::kIgnore);
    find_roles();
    if (is_one_way()) schema_.categories.emplace_back(kDirection);
    for (std::size_t column = 0; column < names_.size(); ++column) place(column);
    schema_.counts_hosts =
        !options_.no_host_counts && roles_[kTime] && roles_[kSource] && roles_[kDestination];
    schema_.counts_hours = schema_.counts_hosts;
    schema_.sent_bytes = sent_bytes_among(schema_.numbers);
    if (roles_[kTime]) {
      const Values times = head_.samples[*roles_[kTime]];
      // FIRST_SWITCHED is an uptime in the protocol, but many collectors turn it into a date.
      const bool is_uptime = NameList("flowStartSysUpTime").has_ending_of(names_[*roles_[kTime]]);
      schema_.times = {!is_uptime && (times.empty() || are_moments(times))};
    }
    if (schema_.field_count() == 0) throw Error("{} has no column to learn from", head_.file);
    if (schema_.field_count() > limits::kFlowFields) {
      throw Error("{} has more than the limit of {} features; leave some out with --ignore",
                  head_.file, with_commas(limits::kFlowFields));
    }
    return std::move(schema_);
  }

 private:
  std::size_t named(std::string_view option, const std::string& name) const {
    return find_column(head_.file, head_.table, option, name);
  }

  void force(std::string_view option, const std::optional<std::vector<std::string>>& names,
             ColumnUse use) {
    if (!names) return;
    for (const std::string& name : *names) forced_[named(option, name)] = use;
  }

  // A name alone may mislead: "time" may be a duration, and "source" a sensor.
  bool suits(std::size_t role, std::size_t column) const {
    const Values values = head_.samples[column];
    if (forced_[column] != ColumnUse::kAuto && role != kDestinationPort) return false;
    if (role != kTime || head_.format->is_known()) return true;
    return kVagueTimeNames.has(names_[column]) ? are_moments(values) || are_elapsed_times(values)
                                               : can_be_times(values);
  }

  void find_roles_by_name() {
    for (std::size_t role = 0; role < kRoles; ++role) {
      std::vector<std::string> names = names_;
      while (const std::optional<std::size_t> found = find_role(role, names)) {
        if (suits(role, *found)) {
          roles_[role] = found;
          break;
        }
        names[*found].clear();
      }
    }
    const std::string event_key(head_.format->event_key);
    if (!event_key.empty()) roles_[kEvent] = NameList(event_key.c_str()).find_in(names_);
  }

  // A table with just two columns of addresses has the source first, as every known layout does.
  void find_roles_by_values() {
    std::vector<std::size_t> hosts;
    for (std::size_t column = 0; column < names_.size(); ++column) {
      if (suits(kSource, column) && are_addresses(head_.samples[column])) {
        hosts.push_back(column);
      }
    }
    if (!roles_[kSource] && !roles_[kDestination] && hosts.size() == 2) {
      roles_[kSource] = hosts[0];
      roles_[kDestination] = hosts[1];
    }
    const std::optional<std::size_t> times = roles_[kTime] ? std::nullopt : find_times(head_);
    if (times && forced_[*times] == ColumnUse::kAuto) roles_[kTime] = times;
  }

  void find_ipv6_twin(FlowRole role, FlowRole twin_role) {
    if (!roles_[role]) return;
    const auto twin = std::ranges::find(names_, ipv6_twin(names_[*roles_[role]]));
    if (twin != names_.end() && !twin->empty()) roles_[twin_role] = twin - names_.begin();
  }

  void find_roles() {
    find_roles_by_name();
    find_roles_by_values();
    const auto take = [&](FlowRole role, const char* option, const auto& name) {
      if (name) roles_[role] = named(option, *name);
    };
    take(kTime, "time", options_.time);
    take(kId, "id", reading_.table.id);
    take(kSource, "source", options_.source);
    take(kDestination, "destination", options_.destination);
    take(kDestinationPort, "port", options_.port);
    find_ipv6_twin(kSource, kSource6);
    find_ipv6_twin(kDestination, kDestination6);
    if (!roles_[kLabel]) roles_[kLabel] = roles_[kKind];
    if (!roles_[kLabel] && !head_.format->is_known() && last_column_is_label()) {
      roles_[kLabel] = names_.size() - 1;
    }
    if (reading_.table.label == "none") {
      roles_[kLabel].reset();
    } else {
      take(kLabel, "label", reading_.table.label);
    }
    for (std::size_t role = 0; role < kRoles; ++role) {
      if (roles_[role]) schema_.roles[role] = names_[*roles_[role]];
    }
  }

  bool is_one_way() const {
    const auto& [source, destination] = std::tie(roles_[kSourcePort], roles_[kDestinationPort]);
    if (!source || !destination || !roles_[kSource] || !roles_[kDestination]) return false;
    return head_.format->is_known()
               ? head_.format->is_one_way
               : show_replies(head_.samples[*source], head_.samples[*destination]);
  }

  // Zeros in the last column are too common to make it a label by themselves.
  bool last_column_is_label() const {
    return reading_.benign ||
           (!facts_.back().numeric && kBenignLabels.find_in(head_.samples.back()));
  }

  // Empty for a feature.
  std::string reason_against(std::size_t column) const {
    const std::string& name = names_[column];
    const FlowFormat& format = *head_.format;
    if (column == roles_[kLabel]) return kRoleFacts[kLabel].reason;
    if (name == kDirection) return "has the name of a feature that schuss makes";
    if (forced_[column] != ColumnUse::kAuto) {
      return forced_[column] == ColumnUse::kIgnore ? "--ignore" : "";
    }
    for (std::size_t role = 0; role < kRoles; ++role) {
      if (column == roles_[role]) return kRoleFacts[role].reason;
    }
    if (roles_[kSourcePort] && kRoleFacts[kSourcePort].names.has_ending_of(name))
      return kRoleFacts[kSourcePort].reason;
    if (format.restate_label.has(name) || kRoleFacts[kLabel].names.has(name) ||
        kRoleFacts[kKind].names.has(name)) {
      return kRoleFacts[kKind].reason;
    }
    const std::vector<std::string>& header = head_.table.header_cells;
    const bool is_index =
        column == 0 && head_.table.has_header && !header.empty() && header[0].empty();
    if (is_index || kRowNumbers.has(name) || format.identifiers.has(name))
      return kRoleFacts[kId].reason;
    if (kExporterColumns.has_ending_of(name)) return "describes the exporter or the route";
    if (format.features.has(name) || format.categories.has(name)) return "";
    if (format.features.empty() && kCodeColumns.has_ending_of(name)) return "";
    std::string reason = reason_to_leave_out(name, head_.samples[column], facts_[column].numeric);
    if (!reason.empty()) return reason;
    if (!format.features.empty()) return "not a feature of this layout";
    const std::string stem = name.substr(0, std::min(name.find(" (column "), name.rfind(".1")));
    const bool repeats = format.is_known() && stem != name && std::ranges::count(names_, stem) > 0;
    return repeats ? "repeats another column" : "";
  }

  // kAuto if nothing shows it yet.
  ColumnUse use_of(std::size_t column) const {
    using enum ColumnUse;
    if (forced_[column] != kAuto) return forced_[column];
    const std::string& name = names_[column];
    const FlowFormat& format = *head_.format;
    if (column == roles_[kDestinationPort] || kProtocolColumns.has_ending_of(name) ||
        kCodeColumns.has_ending_of(name) || format.categories.has(name)) {
      return kCategory;
    }
    if (format.features.has(name) || facts_[column].numeric) return kNumber;
    return facts_[column].unseen ? kAuto : kCategory;
  }

  void place(std::size_t column) {
    using enum FileLayout::Role;
    const std::string& name = names_[column];
    FileLayout::Role role = column == roles_[kLabel] ? kTextLabel : kUnused;
    if (std::string reason = reason_against(column); !reason.empty()) {
      schema_.left_out.push_back({name, std::move(reason)});
    } else {
      const ColumnUse use = use_of(column);
      if (use == ColumnUse::kAuto) schema_.undecided.push_back(name);
      role = use == ColumnUse::kNumber ? kNumbers : kTexts;
      (role == kTexts ? schema_.categories : schema_.numbers).push_back(name);
    }
    schema_.layout.fields.push_back(
        {name, role, role == kNumbers ? facts_[column].magnitude : std::nullopt});
  }

  const FlowHead& head_;
  const std::vector<std::string>& names_;
  const DetectOptions& options_;
  const FlowOptions& reading_;
  std::vector<ColumnUse> forced_ = std::vector(names_.size(), ColumnUse::kAuto);
  std::vector<ColumnFacts> facts_;
  std::array<std::optional<std::size_t>, kRoles> roles_;
  FlowSchema schema_;
};

}  // namespace

FlowSchema choose_schema(const FlowHead& head, const DetectOptions& options,
                         const FlowOptions& reading) {
  return SchemaChooser(head, options, reading).choose();
}

}  // namespace schuss::detect
