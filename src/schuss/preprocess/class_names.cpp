#include "schuss/preprocess/class_names.h"

#include <algorithm>
#include <set>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/data/examples.h"
#include "schuss/data/label_sets.h"
#include "schuss/data/long_labels.h"
#include "schuss/preprocess/label_words.h"
#include "schuss/preprocess/task_guess.h"

namespace schuss {
namespace {

void check_class_count(std::size_t count) {
  if (count <= limits::kClasses) return;
  throw Error("the labels have more than the limit of {} classes; is the label column right?",
              with_commas(limits::kClasses));
}

// How many of the rows have each of the labels' names.
std::vector<std::size_t> name_counts(const Labels& labels, std::span<const RowIndex> rows) {
  std::vector<std::size_t> counts(labels.names.size());
  for (const RowIndex row : rows) ++counts.at(static_cast<std::size_t>(labels.values[row]));
  return counts;
}

// Cells such as a|b are lists, if their parts are far fewer than the cells' distinct values.
std::optional<char> likely_separator(std::span<const std::string> classes) {
  for (const char separator : {',', '|', ';'}) {
    const auto has_it = [=](const std::string& name) { return name.find(separator) != name.npos; };
    if (std::ranges::none_of(classes, has_it)) continue;
    const Labels sets = split_labels({"", {}, {classes.begin(), classes.end()}}, {&separator, 1});
    std::set<std::string_view> parts;
    for (const std::string& name : sets.names) {
      for (const std::string_view part : labels_in(name)) parts.insert(part);
    }
    if (4 * parts.size() <= 3 * classes.size()) return separator;
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> class_names(const Labels& labels, std::span<const RowIndex> rows) {
  std::vector<std::string> names;
  if (labels.names.empty()) {
    const LabelCounts counts = count_labels(labels, rows, limits::kClasses);
    check_class_count(counts.size());
    for (const auto& entry : counts) names.push_back(class_name_of(entry.first));
    return names;
  }
  const std::vector<std::size_t> counts = name_counts(labels, rows);
  std::unordered_map<std::string_view, std::size_t> spellings;
  for (std::size_t code = 0; code < counts.size(); ++code) {
    if (counts[code] == 0) continue;
    for (const std::string_view name : labels_in(labels.names[code]))
      spellings[name] += counts[code];
    check_class_count(spellings.size());
  }
  // A class is named by the commonest of its spellings.
  std::map<std::string, std::pair<std::size_t, std::string>> commonest;
  for (const auto& [name, count] : spellings) {
    auto& best = commonest[category_key(name)];
    best = std::max(best, {count, std::string(name)});
  }
  for (const auto& entry : commonest) names.push_back(entry.second.second);
  std::sort(names.begin(), names.end());
  if (has_label_sets(labels)) sort_if_numbers(names);
  return names;
}

void sort_if_numbers(std::vector<std::string>& names) {
  if (std::ranges::all_of(names, [](auto& name) { return to_number(name).has_value(); }))
    std::ranges::stable_sort(names, {}, [](const std::string& name) { return to_number(name); });
}

std::optional<std::string> doubt_about_lists(const Dataset& data,
                                             std::span<const std::string> classes) {
  const std::optional<char> separator = likely_separator(classes);
  if (!separator) return std::nullopt;
  if (data.layout.lines) {
    return fmt::format("{}: many labels have '{}' in them; to end a label there, put a space",
                       data.source, *separator);
  }
  if (has_label_sets(*data.labels) && data.layout.label_separator.empty()) return std::nullopt;
  return fmt::format(
      "{} {}; if they are lists, give --label-separator '{}'", labels_called(data.labels->name),
      has_label_sets(*data.labels) ? fmt::format("still have '{}' in them", *separator)
                                   : "are taken as one class each",
      *separator);
}

ClassFinder::ClassFinder(std::span<const std::string> classes) : classes_(classes) {
  for (std::size_t i = 0; i < classes.size(); ++i) by_name_.emplace(category_key(classes[i]), i);
  for (std::size_t i = 0; i < classes.size(); ++i) by_name_.emplace(loose_spelling(classes[i]), i);
}

std::int32_t ClassFinder::operator()(double number) {
  const auto [found, added] = by_number_.try_emplace(number);
  if (added) found->second = (*this)(class_name_of(number));
  return found->second;
}

std::int32_t ClassFinder::operator()(std::string_view name) {
  auto found = by_name_.find(category_key(name));
  if (found == by_name_.end()) found = by_name_.find(loose_spelling(name));
  if (found != by_name_.end()) return found->second;
  if (!respellings_) respellings_.emplace(classes_);
  const std::vector<std::uint32_t> candidates = respellings_->candidates(name);
  return candidates.size() == 1 ? static_cast<std::int32_t>(candidates[0]) : kUnknownClass;
}

}  // namespace schuss
