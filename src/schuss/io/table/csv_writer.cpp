#include "schuss/io/table/csv_writer.h"

#include "schuss/base/text.h"

namespace schuss {
namespace {

bool is_spreadsheet_formula(std::string_view text) {
  const std::string_view core = trim(text);
  return core.size() > 1 && core.find_first_of("=+-@") == 0 && !to_number(core);
}

std::string written_cell(std::string_view text, bool apostrophe) {
  std::string cell = apostrophe ? "'" : "";
  if (text.find_first_of(",\"\r\n") == std::string_view::npos) return cell.append(text);
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return '"' + cell + '"';
}

}  // namespace

std::string csv_cell(std::string_view text) {
  return written_cell(text, is_spreadsheet_formula(text));
}

std::string DataCells::operator()(std::string_view text) const {
  const bool guard = !raw_ && is_spreadsheet_formula(text);
  if (guard && !changed_) changed_ = true;
  return written_cell(text, guard);
}

void DataCells::tell(std::vector<std::string>& notices) const {
  if (!changed_) return;
  notices.emplace_back(
      "text that starts with =, +, - or @ is written with an apostrophe in front, so that no "
      "spreadsheet runs it; --raw-cells writes it unchanged");
}

Option raw_cells_option(bool& field) {
  return {"raw-cells", field, syntax::flag(),
          "Write ids and classes unchanged, even if a spreadsheet would run them as formulas"};
}

}  // namespace schuss
