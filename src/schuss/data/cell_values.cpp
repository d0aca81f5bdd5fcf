#include "schuss/data/cell_values.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <initializer_list>
#include <string>

#include "schuss/base/text.h"
#include "schuss/base/unicode.h"

namespace schuss {
namespace {

using Spellings = std::initializer_list<std::string_view>;

constexpr std::string_view kNoBreakSpace = "\u00a0";
constexpr std::string_view kNarrowSpace = "\u202f";
constexpr std::string_view kWideSpace = "\u3000";
constexpr std::string_view kPadding("\0", 1);  // Of fields of a fixed width.

bool take_prefix(std::string_view& text, Spellings prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return true;
  }
  return false;
}

bool take_suffix(std::string_view& text, Spellings suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (!text.ends_with(suffix)) continue;
    text.remove_suffix(suffix.size());
    return true;
  }
  return false;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

// Digits in groups of three, a decimal mark and an exponent.
std::optional<double> grouped_number(std::string_view text, char point) {
  std::string plain(take_digits(text));
  const bool may_group = !plain.empty() && plain.size() <= 3 && plain[0] != '0';
  while (may_group &&
         take_prefix(text, {point == '.' ? "," : ".", " ", "'", kNoBreakSpace, kNarrowSpace})) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3) return std::nullopt;
    plain += group;
  }
  if (text.starts_with(point)) {
    plain += '.';
    text.remove_prefix(1);
  }
  if (plain.empty() || text.find('.') != text.npos) return std::nullopt;
  return to_number(plain.append(text));
}

}  // namespace

std::string_view trim_cell(std::string_view cell) {
  const auto plain = [](char c) { return static_cast<signed char>(c) > ' '; };
  while (!cell.empty() && !plain(cell.front()) &&
         take_prefix(cell, {" ", "\t", "\r", "\n", kNoBreakSpace, kWideSpace})) {
  }
  while (!cell.empty() && !plain(cell.back()) &&
         take_suffix(cell, {" ", "\t", "\r", "\n", kNoBreakSpace, kWideSpace, kPadding})) {
  }
  return cell;
}

bool spells_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 21> kSpellings = {
      "na",  "nan",  "?",    "n/a",      "null",      "none",    "-",
      "--",  ".",    "#n/a", "<na>",     "-nan",      "\\n",     "nil",
      "inf", "+inf", "-inf", "infinity", "-infinity", "#div/0!", "#num!"};
  return cell.empty() || (cell.size() <= 9 && std::ranges::count(kSpellings, lower_case(cell)) > 0);
}

std::optional<double> number_in_cell(std::string_view cell, char point) {
  if (point == '.') {
    if (const std::optional<double> number = to_number(cell)) return number;
  }
  if (constexpr std::string_view kFullWidth = "\xef\xbc"; cell.find(kFullWidth) != cell.npos) {
    const std::string narrow = normalized(cell);
    return narrow.find(kFullWidth) == narrow.npos ? number_in_cell(narrow, point) : std::nullopt;
  }
  const Spellings currencies = {"$", "\u20ac", "\u00a3", "\u00a5"};
  const Spellings minus = {"-", "\u2212"};
  bool negative = cell.ends_with(')') && take_prefix(cell, {"("}) && take_suffix(cell, {")"});
  negative = negative || take_prefix(cell, minus) || take_suffix(cell, {"-"});
  if (take_prefix(cell, currencies) || take_suffix(cell, currencies) || take_suffix(cell, {"%"})) {
    cell = trim_cell(cell);
    negative = negative || take_prefix(cell, minus);
    if (negative && cell.empty()) return 0;  // As accountants write it: $ -
  }
  if (!negative) take_prefix(cell, {"+"});
  const std::optional<double> number = grouped_number(cell, point);
  return number && negative ? -*number : number;
}

bool is_padded_with_zeros(std::string_view cell) {
  return cell.size() > 1 && cell[0] == '0' && cell.find_first_not_of("0123456789") == cell.npos;
}

// A program pads all of a column's decimals with zeros, or none. People are less tidy, but their
// hundredths range from 01 to 99, where minor versions count up from 0.
bool are_versions(std::span<const std::string_view> cells) {
  std::bitset<100> minors;
  std::size_t largest = 0;
  bool has_one_digit = false;
  bool has_final_zero = false;
  for (std::string_view cell : cells) {
    const bool has_major = !take_digits(cell).empty();
    if (has_major ? cell.empty() : spells_missing(cell)) continue;
    if (!has_major || !take_prefix(cell, {"."})) return false;
    const std::optional<std::uint64_t> minor = to_unsigned(cell);
    if (!minor || *minor >= minors.size() || is_padded_with_zeros(cell)) return false;
    minors.set(*minor);
    largest = std::max<std::size_t>(largest, *minor);
    has_one_digit = has_one_digit || *minor < 10;
    has_final_zero = has_final_zero || (*minor >= 10 && *minor % 10 == 0);
  }
  return has_one_digit && has_final_zero && largest <= 10 + 2 * minors.count();
}

bool is_long_integer(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  return cell.size() > 15 && cell.find_first_not_of("0123456789") == cell.npos;
}

std::optional<bool> truth_in_cell(std::string_view cell) {
  const std::string lower = lower_case(cell.substr(0, 6));
  return lower == "true" || lower == "false" ? std::optional(lower == "true") : std::nullopt;
}

}  // namespace schuss
