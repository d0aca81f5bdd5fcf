#include "schuss/io/table/parser.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/data/cell_values.h"
#include "schuss/io/appender.h"
#include "schuss/kernels/text_scan.h"

namespace schuss {
namespace {

constexpr int kRecentBits = 12;
constexpr double kMissingNumber = std::numeric_limits<double>::quiet_NaN();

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

}  // namespace

TableParser::TableParser(const TableHead& head, std::span<const WantedColumn> wanted)
    : head_(head), wanted_(wanted), texts_(wanted.size()), recent_(1U << kRecentBits) {
  for (const std::string& spelling : head.missing) {
    if (const auto number = to_number(spelling)) missing_numbers_.push_back(*number);
  }
}

void TableParser::parse(std::string_view text) {
  cells_.split(text, head_.dialect);
  find_rows();
  cells_.parse_decimals(head_.point, room_for(numbers_, cells_.size() + kernels::kTextMargin));
  for (std::size_t i = 0; i < wanted_.size(); ++i) {
    if (wanted_[i].is_numbers()) {
      check_numbers(wanted_[i]);
    } else {
      gather_texts(wanted_[i], texts_[i]);
    }
  }
}

void TableParser::find_rows() {
  const std::size_t width = head_.names.size();
  firsts_.clear();
  for (const Cells::Row row : cells_.rows()) {
    if (repeats_header(row)) continue;
    std::size_t size = row.size;
    while (size > width && cells_.is_blank(row.first + size - 1)) --size;
    if (size != width) {
      throw BadText(cells_.offset(row.first),
                    "the row that starts {} has {} cell{}, but the table has {} column{}; mend the "
                    "row, and put quotes round any cell that holds a separator",
                    quote(cells_.raw(row.first)), size, size == 1 ? "" : "s", width,
                    width == 1 ? "" : "s");
    }
    firsts_.push_back(row.first);
  }
}

// Files that were joined with `cat` have their header more than once.
bool TableParser::repeats_header(Cells::Row row) const {
  if (row.size != head_.header_cells.size() || row.size < 2) return false;
  for (std::size_t i = row.size - 1; i > 0; --i) {
    if (cells_.raw(row.first + i) != head_.header_cells[i]) return false;
  }
  // A byte order mark may stand before the first name. Names that are numbers may be data too.
  return cells_.raw(row.first).find(head_.header_cells[0]) != std::string_view::npos &&
         !std::ranges::all_of(head_.header_cells,
                              [](auto& name) { return to_number(name).has_value(); });
}

void TableParser::check_numbers(WantedColumn column) {
  double* const numbers = numbers_.data() + column.position;
  for (const std::uint32_t first : firsts_) {
    if (std::isnan(numbers[first])) [[unlikely]] {
      numbers[first] = unusual_number(first + column.position, column.position);
    }
  }
  for (const double missing : missing_numbers_) {
    for (const std::uint32_t first : firsts_) {
      if (numbers[first] == missing) numbers[first] = kMissingNumber;
    }
  }
  if (column.form != WantedColumn::Form::kWeights) return;
  for (const std::uint32_t first : firsts_) {
    if (numbers[first] >= 0 && numbers[first] <= std::numeric_limits<float>::max()) continue;
    throw BadText(cells_.offset(first + column.position),
                  "a weight must be a number from 0 to 3e38, not {}",
                  quote(cells_.raw(first + column.position)));
  }
}

double TableParser::unusual_number(std::size_t cell, std::size_t position) const {
  const std::string_view text = trim_cell(cells_.raw(cell));
  if (text.empty()) return kMissingNumber;
  if (head_.point == '.') {
    if (const std::optional<double> number = to_number(text)) return *number;
  }
  if (spells_missing(text) || std::ranges::count(head_.missing, text) > 0) return kMissingNumber;
  if (const std::optional<double> number = number_in_cell(text, head_.point)) return *number;
  if (!is_utf8(text)) throw not_utf8(cells_.offset(cell));
  const bool other_mark = number_in_cell(text, head_.point == '.' ? ',' : '.').has_value();
  throw BadText(cells_.offset(cell), "{} is not a number, but the column {} holds numbers; {}",
                quote(text), quote(head_.names[position]),
                other_mark ? "correct it, or give --decimal"
                           : "correct it, list it in --missing, or train with the column in "
                             "--categorical");
}

// Repeats share an entry if a small cache finds them. A miss costs only a second entry.
void TableParser::gather_texts(WantedColumn column, BlockTexts& texts) {
  texts.codes.resize(rows());
  texts.ends.clear();
  texts.bytes.clear();
  spellings_.clear();
  for (std::size_t row = 0; row < rows(); ++row) {
    const std::size_t cell = firsts_[row] + column.position;
    const std::string_view raw = cells_.raw(cell);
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
  for (const std::uint32_t first : firsts_) {
    const std::size_t cell = first + column.position;
    if (!is_utf8(cells_.raw(cell))) throw not_utf8(cells_.offset(cell));
  }
}

void TableParser::append_entry(std::size_t cell, WantedColumn::Form form, std::string& out) const {
  using enum WantedColumn::Form;
  if (form == kVerbatim || (head_.missing.empty() && head_.point == '.')) {
    return cells_.append_text(cell, out);
  }
  const std::string_view text = trim_cell(cells_.raw(cell));
  if (std::ranges::count(head_.missing, text) > 0) return;
  const bool has_decimal_comma =
      form == kTexts && head_.point == ',' && text.find(',') != text.npos;
  if (const auto number = has_decimal_comma ? number_in_cell(text, ',') : std::nullopt) {
    out += fmt::format("{}{}", *number, text.ends_with('%') ? "%" : "");
  } else {
    cells_.append_text(cell, out);
  }
}

void TableParser::copy_numbers(std::size_t column, double* out) const {
  const double* const numbers = numbers_.data() + wanted_[column].position;
  for (const std::uint32_t first : firsts_) *out++ = numbers[first];
}

}  // namespace schuss
