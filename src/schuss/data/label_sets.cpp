#include "schuss/data/label_sets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "schuss/base/text.h"

namespace schuss {
namespace {

std::vector<std::string_view> parts_between(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find(separator));
    if (!part.empty()) parts.push_back(part);
    text.remove_prefix(std::min(text.size(), part.size() + separator.size()));
  }
  return parts;
}

// `pairs` has each opening character, and then its closing one.
std::string_view unwrapped(std::string_view text, std::string_view pairs) {
  text = trim(text);
  for (; text.size() >= 2 && !pairs.empty(); pairs.remove_prefix(2)) {
    if (text.front() == pairs[0] && text.back() == pairs[1]) return text.substr(1, text.size() - 2);
  }
  return text;
}

std::string set_in_cell(std::string_view cell, std::string_view separator) {
  if (is_label_set(cell)) return std::string(cell);
  std::vector<std::string_view> labels = parts_between(unwrapped(cell, "[]{}"), separator);
  for (std::string_view& label : labels) label = unwrapped(label, "''\"\"");
  std::erase(labels, "");
  return label_set_name(std::move(labels));
}

}  // namespace

bool has_label_sets(const Labels& labels) {
  return std::ranges::any_of(labels.names, is_label_set);
}

std::string label_set_name(std::vector<std::string_view> labels) {
  std::ranges::sort(labels);
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  std::string name(labels.empty() ? 1 : 0, kSetMark);
  for (const std::string_view label : labels) name.append(1, kSetMark).append(label);
  return name;
}

std::vector<std::string_view> labels_in(std::string_view name) {
  return is_label_set(name) ? parts_between(name, {&kSetMark, 1}) : std::vector{name};
}

Labels split_labels(const Labels& labels, std::string_view separator) {
  Labels sets = {labels.name};
  std::map<std::string, double> codes;
  const auto code_of = [&](std::string_view cell) {
    const auto [place, is_new] = codes.try_emplace(set_in_cell(cell, separator), codes.size());
    if (is_new) sets.names.push_back(place->first);
    return place->second;
  };
  std::vector<double> by_name;
  by_name.reserve(labels.names.size());
  for (const std::string& name : labels.names) by_name.push_back(code_of(name));
  Buffer<double> values(labels.values);
  for (double& value : values) {
    value = std::isnan(value) ? code_of("")
            : by_name.empty() ? code_of(fmt::format("{}", value))
                              : by_name[static_cast<std::size_t>(value)];
  }
  sets.values = std::move(values);
  return sets;
}

}  // namespace schuss
