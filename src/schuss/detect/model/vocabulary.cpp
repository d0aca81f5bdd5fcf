#include "schuss/detect/model/vocabulary.h"

#include <algorithm>

#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/detect/columns/formats.h"
#include "schuss/io/text/text_lines.h"

namespace schuss::detect {
namespace {

// One spelling for texts that look alike. A port that went through a spreadsheet may be 80.0.
std::string plain_form(std::string_view text) {
  std::string plain = normalized(as_utf8(text));
  if (plain.ends_with(".0") && to_number(plain)) plain.resize(plain.size() - 2);
  return plain;
}

bool is_small_integer(std::string_view text) {
  return !text.empty() && text.size() <= 9 && (text[0] != '0' || text.size() == 1) &&
         std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

}  // namespace

Vocabulary::Matching Vocabulary::matching_for(std::string_view column) {
  if (kCaseSensitiveColumns.has(column)) return Matching::kSameCase;
  return kProtocolColumns.has(column) ? Matching::kProtocol : Matching::kAnySpelling;
}

Vocabulary::Vocabulary(std::vector<std::string> values, Matching matching)
    : matching_(matching), values_(std::move(values)) {
  std::vector<std::string> forms;
  for (const std::string& value : values_) {
    forms.push_back(indexed_form(plain_form(value)));
    codes_.emplace(value, forms.size());
  }
  index_ = ValueIndex(forms, {.letter_case = matching != Matching::kSameCase,
                              .respellings = matching != Matching::kAnyCase});
  holds_ports_ = matching != Matching::kProtocol && std::ranges::all_of(values_, [](auto& v) {
                   return v.empty() || is_small_integer(v);
                 });
}

std::string Vocabulary::indexed_form(const std::string& plain) const {
  return matching_ == Matching::kProtocol ? std::string(protocol_name(lower_case(plain))) : plain;
}

std::uint32_t Vocabulary::find(std::string_view text) const {
  if (const auto found = codes_.find(text); found != codes_.end()) return found->second;
  if (holds_ports_ && is_small_integer(text)) return 0;  // A scan has a new one in each flow.
  const std::string plain = plain_form(text);
  if (const auto found = codes_.find(plain); found != codes_.end()) return found->second;
  const std::optional<std::uint32_t> place = index_.find(indexed_form(plain));
  return place ? *place + 1 : 0;
}

std::uint32_t Vocabulary::learn(std::string_view text) {
  if (const auto found = codes_.find(text); found != codes_.end()) return found->second;
  const auto [entry, is_new] = codes_.emplace(plain_form(text), size());
  const std::uint32_t code = entry->second;
  if (is_new) values_.push_back(entry->first);
  codes_.emplace(text, code);
  return code;
}

}  // namespace schuss::detect
