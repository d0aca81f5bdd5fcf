#include "schuss/data/cell_values.h"

#include <algorithm>
#include <array>
#include <bit>
#include <initializer_list>
#include <string>

#include "schuss/base/text.h"

namespace schuss {
namespace {

using Spellings = std::initializer_list<std::string_view>;

constexpr std::string_view kNoBreakSpace = "\u00a0";
constexpr std::string_view kNarrowSpace = "\u202f";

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
         take_prefix(cell, {" ", "\t", "\r", "\n", kNoBreakSpace})) {
  }
  while (!cell.empty() && !plain(cell.back()) &&
         take_suffix(cell, {" ", "\t", "\r", "\n", kNoBreakSpace})) {
  }
  return cell;
}

bool spells_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 19> kSpellings = {
      "na",   "nan",  "?",   "n/a", "null", "none", "-",    "--",       ".",        "#n/a",
      "<na>", "-nan", "\\n", "nil", "inf",  "+inf", "-inf", "infinity", "-infinity"};
  return cell.empty() || (cell.size() <= 9 && std::ranges::count(kSpellings, lower_case(cell)) > 0);
}

std::optional<double> number_in_cell(std::string_view cell, char point) {
  if (point == '.') {
    if (const std::optional<double> number = to_number(cell)) return number;
  }
  const Spellings currencies = {"$", "\u20ac", "\u00a3", "\u00a5"};
  const Spellings minus = {"-", "\u2212"};
  bool negative = cell.ends_with(')') && take_prefix(cell, {"("}) && take_suffix(cell, {")"});
  negative = negative || take_prefix(cell, minus) || take_suffix(cell, {"-"});
  if (take_prefix(cell, currencies) || take_suffix(cell, currencies) || take_suffix(cell, {"%"})) {
    cell = trim_cell(cell);
    negative = negative || take_prefix(cell, minus);
  }
  if (!negative) take_prefix(cell, {"+"});
  const std::optional<double> number = grouped_number(cell, point);
  return number && negative ? -*number : number;
}

bool is_padded_with_zeros(std::string_view cell) {
  return cell.size() > 1 && cell[0] == '0' && cell.find_first_not_of("0123456789") == cell.npos;
}

bool is_ascii(std::string_view text) {
  unsigned char all = 0;
  for (const char c : text) all |= c;
  return all < 0x80;
}

// RFC 3629, section 4.
bool is_utf8(std::string_view text) {
  for (std::size_t i = 0; i < text.size();) {
    const auto lead = static_cast<unsigned char>(text[i++]);
    if (lead < 0x80) continue;
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length < 2 || length > 4 || i + length - 1 > text.size()) return false;
    char32_t code = lead & (0x7f >> length);
    for (std::size_t k = 1; k < length; ++k, ++i) {
      if ((text[i] & 0xc0) != 0x80) return false;
      code = code << 6 | (text[i] & 0x3f);
    }
    constexpr std::array<char32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
    if (code < kLeast[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return false;
  }
  return true;
}

}  // namespace schuss
