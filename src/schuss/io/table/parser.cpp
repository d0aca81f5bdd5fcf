#include "schuss/io/table/parser.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/data/cell_values.h"

namespace schuss {
namespace {

constexpr int kRecentBits = 12;

// Up to eight bytes of a block's text, which has margins, without a branch on their number.
std::uint64_t leading_bytes(const char* text, std::size_t size) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, text, sizeof(bytes));
  const std::size_t spare = 4 * (8 - std::min<std::size_t>(size, 8));
  return bytes & (~std::uint64_t{0} >> spare >> spare);
}

// The first and last eight bytes, which are all of a short text.
struct TextEnds {
  std::uint64_t first;
  std::uint64_t last;

  explicit TextEnds(std::string_view text)
      : first(leading_bytes(text.data(), text.size())),
        last(leading_bytes(text.data() + std::max<std::size_t>(text.size(), 8) - 8, text.size())) {}
  bool operator==(const TextEnds&) const = default;
  std::size_t slot() const {
    return (first * 0x9e3779b97f4a7c15 + last * 0xc2b2ae3d27d4eb4f) >> (64 - kRecentBits);
  }
};

std::vector<std::size_t> number_positions(std::span<const WantedColumn> wanted) {
  std::vector<std::size_t> positions;
  for (const WantedColumn column : wanted) {
    if (column.is_numbers()) positions.push_back(column.position);
  }
  return positions;
}

}  // namespace

TableParser::TableParser(const TableHead& head, std::span<const WantedColumn> wanted)
    : head_(head),
      wanted_(wanted),
      rows_(head, BadRows::kRefuse, number_positions(wanted)),
      texts_(wanted.size()),
      recent_(1U << kRecentBits) {
  std::size_t next = 0;
  for (const WantedColumn column : wanted)
    number_places_.push_back(column.is_numbers() ? next++ : 0);
}

void TableParser::parse(std::span<char> text) {
  rows_.parse(text);
  for (std::size_t i = 0; i < wanted_.size(); ++i) {
    if (wanted_[i].form == WantedColumn::Form::kWeights) check_weights(i);
    if (!wanted_[i].is_numbers()) gather_texts(wanted_[i], texts_[i]);
  }
}

void TableParser::check_weights(std::size_t column) const {
  for (std::size_t row = 0; row < rows(); ++row) {
    const double weight = rows_.numbers(row)[number_places_[column]];
    if (weight >= 0 && weight <= std::numeric_limits<float>::max()) continue;
    const std::size_t cell = rows_.first_cell(row) + wanted_[column].position;
    throw BadText(rows_.cells().offset(cell), "a weight must be a number from 0 to 3e38, not {}",
                  quote(rows_.cells().raw(cell)));
  }
}

// Repeats share an entry if a small cache finds them. A miss costs only a second entry.
void TableParser::gather_texts(WantedColumn column, BlockTexts& texts) {
  const Cells& cells = rows_.cells();
  texts.codes.resize(rows());
  texts.ends.clear();
  texts.bytes.clear();
  spellings_.clear();
  for (std::size_t row = 0; row < rows(); ++row) {
    const std::size_t cell = rows_.first_cell(row) + column.position;
    const std::string_view raw = cells.raw(cell);
    const TextEnds ends(raw);
    std::uint32_t& code = recent_[ends.slot()];
    const bool known =
        code < spellings_.size() && spellings_[code].size() == raw.size() &&
        (raw.size() <= 16 ? TextEnds(spellings_[code]) == ends : spellings_[code] == raw);
    if (!known) {
      code = static_cast<std::uint32_t>(spellings_.size());
      spellings_.push_back(raw);
      append_entry(cell, column.form, texts.bytes);
      texts.ends.push_back(static_cast<std::uint32_t>(texts.bytes.size()));
    }
    texts.codes[row] = code;
  }
  if (is_ascii(texts.bytes)) return;
  for (std::size_t row = 0; row < rows(); ++row) {
    const std::size_t cell = rows_.first_cell(row) + column.position;
    if (!is_utf8(cells.raw(cell))) throw not_utf8(cells.offset(cell));
  }
}

void TableParser::append_entry(std::size_t cell, WantedColumn::Form form, std::string& out) const {
  using enum WantedColumn::Form;
  const Cells& cells = rows_.cells();
  if (form == kVerbatim || (head_.missing.empty() && head_.point == '.')) {
    return cells.append_text(cell, out);
  }
  const std::string_view text = trim_cell(cells.raw(cell));
  if (std::ranges::count(head_.missing, text) > 0) return;
  const bool has_decimal_comma =
      form == kTexts && head_.point == ',' && text.find(',') != text.npos;
  if (const auto number = has_decimal_comma ? number_in_cell(text, ',') : std::nullopt) {
    out += fmt::format("{}{}", *number, text.ends_with('%') ? "%" : "");
  } else {
    cells.append_text(cell, out);
  }
}

void TableParser::copy_numbers(std::size_t column, double* out) const {
  const double* number = rows_.numbers(0) + number_places_[column];
  const std::size_t stride = rows_.numbers_in_row();
  for (double* const end = out + rows(); out < end; number += stride) *out++ = *number;
}

}  // namespace schuss
