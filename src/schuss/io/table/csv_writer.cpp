#include "schuss/io/table/csv_writer.h"

#include "schuss/base/text.h"

namespace schuss {

std::string csv_cell(std::string_view text) {
  const std::string_view core = trim(text);
  const bool formula = core.size() > 1 && core.find_first_of("=+-@") == 0 && !to_number(core);
  std::string cell = formula ? "'" : "";
  if (text.find_first_of(",\"\r\n") == std::string_view::npos) return cell.append(text);
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return '"' + cell + '"';
}

}  // namespace schuss
