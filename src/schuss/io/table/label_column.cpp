#include "schuss/io/table/label_column.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/data/cell_values.h"

namespace schuss {
namespace {

// Words such as "none" and "-" are missing among numbers, but make good names for classes.
bool names_a_class(std::string_view label, FileLayout::ClassWords words) {
  using enum FileLayout::ClassWords;
  return !spells_missing(label) || label == "-" || lower_case(label) == "none" ||
         (words == kNa && label == "NA") || (words == kAll && !label.empty());
}

}  // namespace

std::optional<std::string> doubt_about_labels(const Column& column, FileLayout::ClassWords words) {
  if (words == FileLayout::ClassWords::kAll) return std::nullopt;
  for (std::size_t entry = 0; entry < column.texts.entries(); ++entry) {
    const std::string_view label = column.texts.entry(entry);
    if (label == "NA" && names_a_class(label, words))
      return "the label 'NA' is taken as a class; if it marks a missing one, give --missing NA";
    if (!names_a_class(label, words) && lower_case(label) != upper_case(label)) {
      return fmt::format(
          "the label {} is taken as missing; if it is a class, give --categorical {}", quote(label),
          quote(column.name));
    }
  }
  return std::nullopt;
}

Labels labels_from(const Column& column, FileLayout::ClassWords words) {
  if (!column.has_texts()) return {column.name, column.numbers};
  Labels labels = {column.name};
  std::unordered_map<std::string_view, double> places;
  std::vector<double> place_of_entry(column.texts.entries());
  for (std::size_t entry = 0; entry < place_of_entry.size(); ++entry) {
    const std::string_view name = column.texts.entry(entry);
    const auto [found, added] = places.emplace(name, labels.names.size());
    const bool missing = added && !names_a_class(name, words);
    if (missing) found->second = std::numeric_limits<double>::quiet_NaN();
    if (added && !missing) labels.names.emplace_back(name);
    place_of_entry[entry] = found->second;
  }
  Buffer<double> values(column.texts.codes.size());
  std::ranges::transform(column.texts.codes, values.begin(),
                         [&](std::uint32_t code) { return place_of_entry[code]; });
  labels.values = std::move(values);
  return labels;
}

}  // namespace schuss
