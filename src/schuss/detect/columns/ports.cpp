#include "schuss/detect/columns/ports.h"

#include <fmt/format.h>

#include <algorithm>

#include "schuss/base/text.h"

namespace schuss::detect {
namespace {

// The last four are the typographer's apostrophe, and the no-break, narrow and thin spaces.
constexpr std::string_view kGroupMarks[] = {".",      ",",      " ",      "'",
                                            "\u2019", "\u00a0", "\u202f", "\u2009"};

std::string_view pop_digits(std::string_view& text) {
  const auto count =
      std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; }) - text.begin();
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

bool is_zero_fraction(std::string_view text) {
  return text.size() > 1 && (text[0] == '.' || text[0] == ',') &&
         text.find_first_not_of('0', 1) == text.npos;
}

std::optional<std::uint16_t> as_port(std::optional<std::uint64_t> number) {
  if (!number || *number > UINT16_MAX) return std::nullopt;
  return static_cast<std::uint16_t>(*number);
}

// As in 443.0.
std::optional<std::uint16_t> port_with_decimals(std::string_view text) {
  const std::string_view whole = pop_digits(text);
  return is_zero_fraction(text) ? as_port(to_unsigned(whole)) : std::nullopt;
}

// As in 50,051 and 50,051.00.
std::optional<std::uint16_t> port_with_groups(std::string_view text, bool may_lack_zeros) {
  const std::string_view thousands = pop_digits(text);
  if (text.empty() || thousands.empty() || thousands[0] == '0') return std::nullopt;
  const auto* const mark =
      std::ranges::find_if(kGroupMarks, [&](auto one) { return text.starts_with(one); });
  if (mark == std::end(kGroupMarks)) return std::nullopt;
  text.remove_prefix(mark->size());
  const std::string_view rest = pop_digits(text);
  const bool is_group =
      rest.size() == 3 || (may_lack_zeros && rest.size() < 3 && !rest.ends_with('0'));
  if (rest.empty() || !is_group || !(text.empty() || is_zero_fraction(text))) return std::nullopt;
  return as_port(to_unsigned(fmt::format("{}{:0<3}", thousands, rest)));
}

}  // namespace

void PortSpelling::learn(std::span<const std::string> values) {
  for (const std::string& text : values) {
    const bool fits_groups = port_with_groups(text, false).has_value();
    const bool fits_decimals = port_with_decimals(text).has_value();
    has_groups_ = has_groups_ || (fits_groups && !fits_decimals);
    has_decimals_ = has_decimals_ || (fits_decimals && !fits_groups);
  }
}

std::optional<std::uint16_t> PortSpelling::respelt(std::string_view text) const {
  const std::optional<std::uint16_t> whole = port_with_decimals(text);
  if (whole && has_decimals_ && !has_groups_) return whole;
  const std::optional<std::uint16_t> grouped = port_with_groups(text, has_groups_);
  return grouped ? grouped : whole;
}

std::uint16_t port_in(std::string_view text) {
  if (const auto port = as_port(to_unsigned(text))) return *port;
  if (const auto port = PortSpelling().respelt(text)) return *port;
  const double port = to_number(text).value_or(0);
  return port >= 0 && port <= UINT16_MAX ? static_cast<std::uint16_t>(port) : 0;
}

}  // namespace schuss::detect
