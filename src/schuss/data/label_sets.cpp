#include "schuss/data/label_sets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "schuss/base/json.h"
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

// What stands inside, if the cell is a list, a set or a tuple as JSON or Python writes them.
std::optional<std::string_view> inside_brackets(std::string_view cell) {
  if (cell == "set()") return "";
  const std::size_t kind = cell.size() < 2 ? cell.npos : std::string_view("[{(").find(cell.front());
  if (kind == cell.npos) return std::nullopt;
  const char closing = std::string_view("]})")[kind];
  if (cell.back() != closing) return std::nullopt;
  const std::string_view inside = trim(cell.substr(1, cell.size() - 2));
  if (inside.empty() || inside.find_first_of("'\"") == 0) return inside;
  const bool is_a_name = closing == ')' && inside.find(',') == inside.npos;
  return is_a_name || inside.find(closing) != inside.npos ? std::nullopt : std::optional(inside);
}

// Takes a label from the start of `text`, if quotes enclose the whole of it.
std::optional<std::string> pop_quoted(std::string_view& text, std::string_view separator) {
  if (text.find_first_of("'\"") != 0) return std::nullopt;
  std::string label;
  std::size_t end = 1;
  for (; end < text.size() && text[end] != text[0]; ++end) {
    const bool escapes = text[end] == '\\' && text.find_first_of("\\'\"", end + 1) == end + 1;
    label += text[escapes ? ++end : end];
  }
  if (end == text.size()) return std::nullopt;
  const std::string_view rest = text.substr(end + 1);
  const bool is_whole = rest.empty() || rest.starts_with(separator) ||
                        trim(rest).starts_with(separator) || trim(rest).find_first_of("'\"") == 0;
  if (!is_whole) return std::nullopt;
  if (const std::string_view quoted = text.substr(0, end + 1); quoted.find('\\') != quoted.npos) {
    const Json json = Json::parse(quoted, nullptr, /*allow_exceptions=*/false);
    if (json.is_string()) json.get_to(label);
  }
  text = rest;
  return label;
}

std::string set_in_cell(std::string_view cell, std::string_view separator) {
  if (is_label_set(cell)) return std::string(cell);
  cell = trim(cell);
  if (const auto inside = inside_brackets(cell)) {
    cell = *inside;
    if (cell.find(',') != cell.npos) separator = ",";
    if (cell.find_first_not_of("0123456789 \n") == cell.npos) separator = " ";  // As NumPy writes.
  }
  std::vector<std::string> labels;
  for (; !cell.empty(); cell = trim(cell)) {
    if (std::optional<std::string> quoted = pop_quoted(cell, separator)) {
      labels.push_back(std::move(*quoted));
      continue;
    }
    const std::string_view part = cell.substr(0, cell.find(separator));
    labels.emplace_back(trim(part));
    cell.remove_prefix(std::min(cell.size(), part.size() + separator.size()));
  }
  std::erase(labels, "");
  return label_set_name({labels.begin(), labels.end()});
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
