#include "schuss/detect/vocabulary.h"

#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/data/cell_values.h"
#include "schuss/data/table.h"
#include "schuss/detect/formats.h"
#include "schuss/io/text/text_lines.h"

namespace schuss::detect {
namespace {

// One spelling for texts that look alike. A port that went through a spreadsheet may be 80.0.
std::string plain_form(std::string_view text) {
  std::string plain = normalized(as_utf8(text));
  if (plain.ends_with(".0") && to_number(plain)) plain.resize(plain.size() - 2);
  return plain;
}

}  // namespace

Vocabulary::Matching Vocabulary::matching_for(std::string_view column) {
  if (kCaseSensitiveColumns.has(column)) return Matching::kSameCase;
  return kProtocolColumns.has(column) ? Matching::kProtocol : Matching::kAnySpelling;
}

std::string Vocabulary::loose_key(const std::string& plain) const {
  if (matching_ == Matching::kAnyCase) return loose_spelling(plain);
  if (spells_missing(plain)) return "";
  if (matching_ == Matching::kSameCase) return plain;
  const std::string key = loose_spelling(plain);
  return matching_ == Matching::kProtocol ? std::string(protocol_name(key)) : key;
}

std::uint32_t Vocabulary::find(std::string_view text) const {
  if (const auto found = codes_.find(text); found != codes_.end()) return found->second;
  const std::string plain = plain_form(text);
  if (const auto found = codes_.find(plain); found != codes_.end()) return found->second;
  const auto found = loose_codes_.find(loose_key(plain));
  return found == loose_codes_.end() ? 0 : found->second;
}

std::uint32_t Vocabulary::add(std::string_view text) {
  if (const auto found = codes_.find(text); found != codes_.end()) return found->second;
  const auto code = static_cast<std::uint32_t>(size());
  values_.push_back(as_utf8(text));
  codes_.emplace(text, code);
  loose_codes_.emplace(loose_key(plain_form(text)), code);
  return code;
}

std::uint32_t Vocabulary::learn(std::string_view text) {
  if (const auto found = codes_.find(text); found != codes_.end()) return found->second;
  return codes_.emplace(text, add(plain_form(text))).first->second;
}

}  // namespace schuss::detect
