#include "schuss/data/table.h"

#include <fmt/core.h>

#include <unordered_map>

#include "schuss/base/unicode.h"

namespace schuss {
namespace {

std::string letters_and_digits(const std::string& name) {
  std::string kept = folded(name);
  std::erase_if(kept, [](unsigned char c) {
    return c < 0x80 && (c < 'a' || c > 'z') && (c < '0' || c > '9');
  });
  return kept;
}

std::string without_full_stop(std::string text) {
  if (text.size() > 1 && text.back() == '.') text.pop_back();
  return text;
}

}  // namespace

Texts Texts::from(std::span<const std::string> rows) {
  Buffer<std::uint32_t> codes(rows.size());
  Buffer<std::uint64_t> ends(rows.size());
  std::string bytes;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    bytes += rows[row];
    codes[row] = static_cast<std::uint32_t>(row);
    ends[row] = bytes.size();
  }
  return {std::move(codes), std::move(ends), Buffer<char>(std::span<const char>(bytes))};
}

std::string default_column_name(std::size_t position) {
  return fmt::format("column {}", position + 1);
}

std::vector<std::size_t> match_names(std::span<const std::string> wanted,
                                     std::span<const std::string> names) {
  std::vector<std::size_t> places(wanted.size(), names.size());
  std::vector<bool> taken(names.size());
  const auto match_by = [&](const auto& key) {
    std::unordered_map<std::string, std::size_t> free;
    for (std::size_t place = 0; place < names.size(); ++place) {
      if (!taken[place]) free.emplace(key(names[place]), place);
    }
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (places[i] < names.size()) continue;
      if (const auto found = free.extract(key(wanted[i]))) {
        places[i] = found.mapped();
        taken[places[i]] = true;
      }
    }
  };
  match_by([](const std::string& name) { return name; });
  match_by(letters_and_digits);
  return places;
}

std::string loose_spelling(std::string_view text) { return without_full_stop(folded(text)); }

std::string category_key(std::string_view text) {
  std::string loose = loose_spelling(text);
  return loose.size() > 2 || loose == "no" ? loose : without_full_stop(normalized(text));
}

}  // namespace schuss
