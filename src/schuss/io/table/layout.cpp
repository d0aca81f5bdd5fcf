#include "schuss/io/table/layout.h"

#include <algorithm>

#include "schuss/base/text.h"
#include "schuss/preprocess/column_names.h"

namespace schuss {
namespace {

using FieldRole = FileLayout::Role;

std::string some_names(std::span<const std::string> names) {
  constexpr std::size_t kShown = 20;
  std::vector<std::string> shown;
  for (const std::string& name : names.first(std::min(names.size(), kShown))) {
    shown.push_back(quote(name));
  }
  if (names.size() > kShown) shown.push_back(fmt::format("and {} more", names.size() - kShown));
  return join(shown, ", ");
}

bool is_feature(FieldRole role) { return role == FieldRole::kNumbers || role == FieldRole::kTexts; }

// A name may have commas in it. Otherwise they part several names.
std::vector<std::string> targets_named(const std::string& label, const TableHead& head) {
  const bool whole = match_names({&label, 1}, head.names)[0] < head.names.size();
  if (whole || label.find(',') == label.npos) return {label};
  std::vector<std::string> names = split(label, ',');
  for (std::string& name : names) name = std::string(trim(name));
  return names;
}

// Without names, a file has all the columns, or all but the targets and perhaps the weight.
std::vector<std::optional<std::size_t>> locate_by_position(const std::string& file,
                                                           std::size_t width,
                                                           const FileLayout& layout) {
  const std::size_t fields = layout.fields.size();
  const std::size_t targets =
      1 + std::ranges::count(layout.fields, FieldRole::kOtherTarget, &FileLayout::Field::role);
  std::vector<std::optional<std::size_t>> places;
  std::size_t next = 0;
  for (const FileLayout::Field& field : layout.fields) {
    const bool is_target = field.is_label() || field.role == FieldRole::kOtherTarget;
    const bool absent = (is_target && width < fields) ||
                        (field.role == FieldRole::kWeight && width + targets < fields);
    places.push_back(absent ? std::nullopt : std::optional(next++));
  }
  if (next != width) {
    throw Error(
        "{} has {} columns, but the training data had {}; without a header in both, "
        "columns match by position",
        file, width, fields);
  }
  return places;
}

}  // namespace

std::size_t find_column(const std::string& file, const TableHead& head, std::string_view option,
                        const std::string& name) {
  const std::vector<std::string>& names = head.names;
  if (const auto exact = std::ranges::find(names, name); exact != names.end()) {
    return exact - names.begin();
  }
  const std::optional<std::uint64_t> number = to_unsigned(name);
  const std::size_t place = number ? *number - 1 : match_names({&name, 1}, names)[0];
  if (place < names.size()) return place;
  throw Error("{} has no column {} for --{}; {}", file, quote(name), option,
              head.has_header ? "its columns are " + some_names(names)
                              : fmt::format("it has no header, and columns 1 to {}", names.size()));
}

ChosenLayout choose_layout(const std::string& file, const TableHead& head,
                           const ReadOptions& options) {
  ChosenLayout chosen = {
      {.has_header = head.has_header, .decimal_comma = head.point == ',', .missing = head.missing},
      std::vector(head.names.size(), ColumnUse::kAuto)};
  std::vector<FileLayout::Field>& fields = chosen.layout.fields;
  for (std::size_t i = 0; i < head.names.size(); ++i) {
    const ColumnFacts& facts = head.columns[i];
    // In a log, version 1.10 may come long after the first rows.
    const bool numbers =
        facts.numeric && !facts.long_integers && !is_named_like_a_version(head.names[i]);
    fields.push_back(
        {head.names[i], numbers ? FieldRole::kNumbers : FieldRole::kTexts, facts.magnitude});
  }
  const auto assign = [&](std::string_view option, const std::string& name, FieldRole role,
                          ColumnUse use) {
    const std::size_t place = find_column(file, head, option, name);
    if (chosen.uses[place] != ColumnUse::kAuto && chosen.uses[place] != use) {
      throw UsageError("--{} names the column {}, which another option names too", option,
                       quote(name));
    }
    fields[place].role = role;
    chosen.uses[place] = use;
  };
  const auto assign_all = [&](std::string_view option, const auto& names, FieldRole role,
                              ColumnUse use) {
    if (!names) return;
    for (const std::string& name : *names) assign(option, name, role, use);
  };
  assign_all("numeric", options.numeric, FieldRole::kNumbers, ColumnUse::kNumber);
  assign_all("categorical", options.categorical, FieldRole::kTexts, ColumnUse::kCategory);
  assign_all("text", options.text, FieldRole::kTexts, ColumnUse::kText);
  assign_all("ignore", options.ignore, FieldRole::kUnused, ColumnUse::kIgnore);
  if (options.id) assign("id", *options.id, FieldRole::kUnused, ColumnUse::kIgnore);
  if (options.weight) assign("weight", *options.weight, FieldRole::kWeight, ColumnUse::kNumber);
  if (const auto& former = options.former_weight;
      former && !options.weight && former != options.label) {
    const std::size_t place = match_names({&*former, 1}, head.names)[0];
    if (place < fields.size() && chosen.uses[place] == ColumnUse::kAuto)
      assign("weight", head.names[place], FieldRole::kWeight, ColumnUse::kNumber);
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::vector<std::string>& twins = head.columns[i].twins;
    if (twins.empty() || chosen.uses[i] != ColumnUse::kAuto ||
        fields[i].role != FieldRole::kNumbers)
      continue;
    const std::string name = quote(fields[i].name);
    chosen.notices.push_back(fmt::format(
        "{}: {} and {} in the column {} are taken as one number; if they are different codes, {}",
        file, twins[0], twins[1], name,
        options.has_categories ? "give --categorical " + name : "put a letter before each"));
  }
  if (options.label == "none") return chosen;

  std::size_t label = fields.size() - 1;
  while (label > 0 && !is_feature(fields[label].role)) --label;
  if (options.label) {
    const std::vector<std::string> targets = targets_named(*options.label, head);
    label = find_column(file, head, "label", targets.front());
    for (const std::string& name : std::span(targets).subspan(1))
      assign("label", name, FieldRole::kOtherTarget, ColumnUse::kNumber);
  }
  if (!is_feature(fields[label].role)) {
    throw UsageError("the column {} cannot be the label, since another option names it",
                     quote(fields[label].name));
  }
  // Labels that the first rows lack are read as text, and are numbers if they all turn out to be.
  const bool numbers = fields[label].role == FieldRole::kNumbers ||
                       (head.columns[label].unseen && chosen.uses[label] == ColumnUse::kAuto);
  fields[label].role = numbers ? FieldRole::kNumberLabel : FieldRole::kTextLabel;
  if (const std::optional<std::string>& separator = options.label_separator) {
    if (separator->empty()) throw UsageError("--label-separator cannot be empty");
    fields[label].role = FieldRole::kTextLabel;
    chosen.layout.label_separator = separator == "space" ? " " : *separator;
  }
  if (chosen.uses[label] == ColumnUse::kCategory) {
    chosen.layout.class_words = FileLayout::ClassWords::kAll;
  } else if (head.columns[label].coded) {
    chosen.layout.class_words = FileLayout::ClassWords::kNa;
  }
  return chosen;
}

std::vector<std::optional<std::size_t>> locate_fields(const std::string& file,
                                                      const TableHead& head,
                                                      const FileLayout& layout) {
  if (!head.has_header || !layout.has_header) {
    return locate_by_position(file, head.names.size(), layout);
  }
  std::vector<std::string> wanted;
  wanted.reserve(layout.fields.size());
  for (const FileLayout::Field& field : layout.fields) wanted.push_back(field.name);
  std::vector<std::optional<std::size_t>> places;
  std::vector<std::string> absent;
  for (const std::size_t place : match_names(wanted, head.names)) {
    const FileLayout::Field& field = layout.fields[places.size()];
    const bool found = place < head.names.size();
    if (!found && is_feature(field.role)) absent.push_back(field.name);
    places.push_back(found ? std::optional(place) : std::nullopt);
  }
  if (!absent.empty()) {
    throw Error(
        "{} lacks columns that the training data had: {}; add them, or train with them in --ignore",
        file, some_names(absent));
  }
  return places;
}

}  // namespace schuss
