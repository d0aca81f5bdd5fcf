#include "schuss/detect/columns/column_kinds.h"

#include <arpa/inet.h>

#include <algorithm>
#include <set>

#include "schuss/detect/columns/ports.h"
#include "schuss/detect/logs/flow_time.h"
#include "schuss/preprocess/column_names.h"
#include "schuss/preprocess/table/column_guess.h"
#include "schuss/train/trainer.h"

namespace schuss::detect {
namespace {

using Sampled = std::span<const std::string>;

// So many values can show an order, or that a column only tells its rows apart.
constexpr std::size_t kTellingValues = 30;

bool is_address(const std::string& text) {
  in6_addr parsed;
  const bool is_mac = text.size() == 17 && std::ranges::count(text, ':') == 5;
  const std::string host = text.substr(0, text.find_first_of(":/"));  // Without a port or a mask.
  return is_mac || inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, text.c_str(), &parsed) == 1;
}

template <class Test>
bool nearly_all(Sampled values, const Test& test) {
  values = values.first(std::min<std::size_t>(values.size(), 200));
  return !values.empty() && 10 * std::ranges::count_if(values, test) >= 9 * std::ssize(values);
}

bool is_named_like_an_address(const std::string& name) {
  return NameList("ip,addr,address,mac").has(name.substr(name.find_last_of(" _.-") + 1));
}

// It may as well be a duration.
bool is_clock(const std::string& text) {
  return DateFormat{DateFormat::kHours}.seconds_of(text).has_value();
}

// For other columns than the flow's time, a few numbers of the right size say too little.
bool show_times(Sampled values) {
  return nearly_all(values, looks_like_time) ||
         (values.size() >= kTellingValues && values.front() != values.back() &&
          are_serial_dates(values));
}

bool are_row_numbers(const std::string& name, Sampled values) {
  Buffer<double> numbers(values.size());
  std::ranges::transform(values, numbers.begin(),
                         [](auto& text) { return parse_time(text).value_or(0); });
  const bool only_rise = values.size() >= kTellingValues &&
                         std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end();
  return only_rise ||
         is_identifier({.name = name, .numbers = std::move(numbers)}, all_rows(values.size()), 1);
}

bool are_nearly_distinct(Sampled values) {
  return values.size() >= kTellingValues &&
         10 * count_values(Texts::from(values), all_rows(values.size())).size() > 9 * values.size();
}

}  // namespace

bool are_addresses(Sampled values) { return nearly_all(values, is_address); }

bool can_be_times(Sampled values) {
  return nearly_all(values, [](const std::string& text) { return parse_time(text).has_value(); });
}

bool are_moments(Sampled values) {
  return can_be_times(values) && (nearly_all(values, looks_like_time) || are_serial_dates(values));
}

bool are_elapsed_times(Sampled values) {
  return values.size() >= kTellingValues && values.front() != values.back() &&
         can_be_times(values) &&
         std::ranges::is_sorted(values, {}, [](auto& text) { return parse_time(text); });
}

bool show_replies(Sampled source_ports, Sampled destination_ports) {
  const std::set<std::string_view> sought(destination_ports.begin(), destination_ports.end());
  const auto replies = std::ranges::count_if(source_ports, [&](const std::string& text) {
    const std::uint64_t port = port_in(text);
    return port > 0 && (port < kFirstUserPort || sought.contains(text));
  });
  return source_ports.size() >= kTellingValues && 5 * replies >= std::ssize(source_ports);
}

ColumnFacts flow_column_facts(const TableHead& head, Sampled values) {
  ColumnFacts facts = head.facts_of(views_of(values));
  facts.numeric = facts.numeric || nearly_all(values, looks_like_duration);
  return facts;
}

std::optional<std::size_t> find_times(const FlowHead& head) {
  const auto found = std::ranges::find_if(head.samples, [](Sampled values) {
    return can_be_times(values) && show_times(values) && !nearly_all(values, is_clock);
  });
  return found == head.samples.end() ? std::nullopt
                                     : std::optional<std::size_t>(found - head.samples.begin());
}

std::string reason_to_leave_out(const std::string& name, Sampled values, bool is_numeric) {
  if (are_addresses(values) || is_named_like_an_address(name)) return kRoleFacts[kSource].reason;
  if (show_times(values) || is_named_like_a_date(name, DateFormat::kSerial)) {
    return kRoleFacts[kTime].reason;
  }
  const bool tells_apart = is_numeric ? are_row_numbers(name, values) : are_nearly_distinct(values);
  return tells_apart || is_named_like_an_id(name) ? kRoleFacts[kId].reason : "";
}

}  // namespace schuss::detect
