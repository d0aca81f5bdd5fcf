#include "schuss/preprocess/label_words.h"

#include <fmt/ranges.h>

#include "schuss/base/text.h"
#include "schuss/data/label_sets.h"
#include "schuss/data/long_labels.h"

namespace schuss {

std::string labels_called(const std::string& name) {
  return name.empty() ? "the labels" : "the labels in " + quote(name);
}

std::string label_text(const Labels& labels, std::size_t row) {
  const double value = labels.values[row];
  if (labels.names.empty()) return class_name_of(value);
  return fmt::format("{}",
                     fmt::join(labels_in(labels.names.at(static_cast<std::size_t>(value))), ", "));
}

std::string unseen_labels_notice(const Dataset& data, const std::string& column,
                                 std::string_view example, std::size_t rows) {
  return fmt::format("{}: labels not seen in training{}, such as {}, are in {} of {} rows",
                     data.source, column.empty() ? "" : " for " + quote(column), quote(example),
                     with_commas(rows), with_commas(data.rows()));
}

}  // namespace schuss
