// Cells that are numbers under one mark only decide. 1,234 and 1.234 are numbers under both. If a
// file has only those, the size of the column's numbers in training decides, and then the custom
// that goes with the separator.
#include "schuss/io/table/decimal_mark.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "schuss/base/text.h"
#include "schuss/data/table.h"

namespace schuss {
namespace {

// The first cell of a column that is a number under both marks.
struct TwoWayCell {
  std::size_t column;
  std::size_t offset;
  std::string_view text;

  char mark() const { return text.find(',') == text.npos ? '.' : ','; }
};

struct MarkSurvey {
  std::ptrdiff_t for_comma = 0;               // Less those for the point.
  std::map<std::size_t, TwoWayCell> two_way;  // By column.

  explicit MarkSurvey(const FirstRows& data) {
    for (const Cells::Row row : data.rows) {
      for (std::size_t column = 0; column < std::min<std::size_t>(row.size, data.width); ++column) {
        const std::string_view text = data.cell(row, column);
        if (text.find_first_of(".,") == text.npos) continue;
        const bool as_point = number_in_cell(text, '.').has_value();
        const bool as_comma = number_in_cell(text, ',').has_value();
        for_comma += int{as_comma} - int{as_point};
        if (std::abs(for_comma) >= 200) return;
        if (!as_point || !as_comma) continue;
        two_way.try_emplace(column,
                            TwoWayCell{column, data.cells.offset(row.first + column), text});
      }
    }
  }

  const TwoWayCell* first_with(char mark) const {
    for (const auto& [column, cell] : two_way) {
      if (cell.mark() == mark) return &cell;
    }
    return nullptr;
  }
};

// For each column, the training data's field, or null. Without names, the label may be absent.
std::vector<const FileLayout::Field*> fields_of(const TableHead& head, const FileLayout& known) {
  std::vector<const FileLayout::Field*> fields;
  std::vector<std::string> names;
  const bool by_name = head.has_header && known.has_header;
  for (const FileLayout::Field& field : known.fields) {
    if (!by_name && field.is_label() && head.names.size() < known.fields.size()) continue;
    fields.push_back(&field);
    names.push_back(field.name);
  }
  std::vector<const FileLayout::Field*> found(head.names.size());
  if (!by_name) return fields.size() == found.size() ? fields : found;
  std::ranges::transform(match_names(head.names, names), found.begin(), [&](std::size_t place) {
    return place < fields.size() ? fields[place] : nullptr;
  });
  return found;
}

// Whether the values, under the mark `point`, are of the kind that training saw. The two readings
// are three powers of ten apart. Whole numbers allow more latitude, since the other reading has
// fractions to count against it; but not where commas separate, since that speaks for the point.
bool fits_training(std::span<const std::string_view> values, char point, char separator,
                   FileLayout::Magnitude trained) {
  TableHead reading;
  reading.point = point;
  const std::optional<FileLayout::Magnitude> own = reading.facts_of(values).magnitude;
  if (!own) return false;
  const int latitude = !trained.whole ? 1 : !own->whole ? 0 : separator == ',' ? 1 : 2;
  return std::abs(own->power_of_ten - trained.power_of_ten) <= latitude;
}

// The mark under which the two-way columns fit the training data, if only one does.
std::optional<char> mark_by_training(const MarkSurvey& survey, const FirstRows& data,
                                     const FileLayout& known) {
  const std::vector<const FileLayout::Field*> fields = fields_of(data.head, known);
  const char separator = data.head.dialect.separator;
  bool point_fits = true;
  bool comma_fits = true;
  for (const auto& [column, cell] : survey.two_way) {
    if (fields[column] == nullptr || !fields[column]->magnitude) continue;
    const FileLayout::Magnitude trained = *fields[column]->magnitude;
    // Fractions that are written as in training mean what they did there, whatever their size.
    const char trained_mark = known.decimal_comma ? ',' : '.';
    if (!trained.whole && cell.mark() == trained_mark) return trained_mark;
    const std::vector<std::string_view> values = data.values(column);
    point_fits = point_fits && fits_training(values, '.', separator, trained);
    comma_fits = comma_fits && fits_training(values, ',', separator, trained);
  }
  if (point_fits == comma_fits) return std::nullopt;
  return point_fits ? '.' : ',';
}

std::optional<char> customary_mark(const MarkSurvey& survey, char separator,
                                   const FileLayout* known) {
  const bool has_points = survey.first_with('.') != nullptr;
  const bool has_commas = survey.first_with(',') != nullptr;
  if (separator == ',') return '.';
  if (known != nullptr && known->decimal_comma) return ',';
  if (separator == ';' && !(has_points && has_commas)) return has_points ? '.' : ',';
  return has_commas ? std::nullopt : std::optional('.');
}

}  // namespace

void find_decimal_mark(const std::string& file, const FirstRows& data, const FormatOptions& options,
                       const FileLayout* known, TableHead& head) {
  if (options.decimal) {
    head.point = options.decimal == "comma" ? ',' : '.';
    return;
  }
  const MarkSurvey survey(data);
  if (survey.for_comma != 0) {
    head.point = survey.for_comma > 0 ? ',' : '.';
    return;
  }
  const char separator = head.dialect.separator;
  const std::optional<char> customary = customary_mark(survey, separator, known);
  const std::optional<char> trained = known ? mark_by_training(survey, data, *known) : std::nullopt;
  if (!trained && !customary) {
    const TwoWayCell& cell = *survey.first_with(',');
    throw BadText(cell.offset,
                  "the comma in {}, in the column {}, may mark decimals or thousands; give "
                  "--decimal comma or --decimal point",
                  quote(cell.text), quote(head.names[cell.column]));
  }
  head.point = trained ? *trained : *customary;
  if (survey.two_way.empty()) return;

  // Where semicolons separate, a point often marks thousands.
  const TwoWayCell& cell = survey.two_way.begin()->second;
  if (trained ? trained == customary : separator != ';' || cell.mark() != '.') return;
  head.notices.push_back(fmt::format(
      "{}: {} in the column {} is read as {}{}; if that is wrong, give --decimal {}", file,
      quote(cell.text), quote(head.names[cell.column]), *number_in_cell(cell.text, head.point),
      trained ? ", which fits the training data" : "", head.point == '.' ? "comma" : "point"));
}

}  // namespace schuss
