#include "schuss/io/text/conll_places.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <unordered_set>
#include <utility>

#include "schuss/base/text.h"
#include "schuss/data/table.h"
#include "schuss/io/text/conll_columns.h"

namespace schuss::conll {
namespace {

using Field = FileLayout::Field;
using Role = FileLayout::Role;

constexpr double kMostlyTags = 0.9;

bool is_needed(const Field& field) { return field.role == Role::kTexts && !field.unread; }

// The names that CoNLL-U would have for the training data's columns. Where those had none, a model
// of words alone can still tag FORM.
Names names_in(const FileLayout& layout, const Survey& survey) {
  Names names;
  std::ranges::transform(layout.fields, std::back_inserter(names), &Field::name);
  if (names[0] != default_column_name(0) && names[0] != kTokenNumber) return names;
  if (names.size() == universal_names().size()) return universal_names();
  if (needed_columns(layout) != 1) return names;
  std::string tags = "TAG";
  for (std::size_t column = 0; column < survey.columns; ++column) {
    if (survey.names[column] != "FORM" && known_share(survey, column, layout) > kMostlyTags)
      tags = survey.names[column];
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (is_needed(layout.fields[i])) names[i] = "FORM";
    if (layout.fields[i].is_label()) names[i] = tags;
  }
  return names;
}

// Which of the training data's columns a file has.
struct Form {
  bool has_unused;
  bool has_unread;
  bool labelled;

  bool has(const Field& field) const {
    if (field.is_label()) return labelled;
    return field.role == Role::kTexts ? has_unread || !field.unread : has_unused;
  }
};
constexpr Form kForms[] = {{true, true, true},   {true, true, false},  {false, true, true},
                           {false, true, false}, {false, false, true}, {false, false, false}};

void place(std::span<const Field> fields, std::size_t first, const Form& form,
           ConllDialect& dialect) {
  dialect.labelled = form.labelled;
  dialect.features.clear();
  dialect.columns = first;
  for (const Field& field : fields) {
    if (field.role == Role::kTexts)
      dialect.features.push_back(form.has(field) ? dialect.columns : ConllDialect::kAbsent);
    if (field.is_label()) dialect.tag = dialect.columns;
    dialect.columns += form.has(field) ? 1 : 0;
  }
}

// Whether a file to tag starts with token numbers, which the model cannot have learnt from. A file
// cut from CoNLL-U does. A model from before plain text was read takes what it did then.
bool has_idle_numbers(const Survey& survey, const FileLayout& layout) {
  if (!layout.tokenizer || survey.columns < 2 || !survey.counts_tokens()) return false;
  return layout.fields[0].role == Role::kUnused ||
         (is_needed(layout.fields[0]) && needed_columns(layout) == 1 &&
          known_share(survey, 1, layout) <= 0.5);
}

}  // namespace

std::size_t needed_columns(const FileLayout& layout) {
  return std::ranges::count_if(layout.fields, is_needed);
}

std::vector<std::size_t> places_of_needed(const FileLayout& layout) {
  ConllDialect dialect;
  place(layout.fields, 0, {false, false, false}, dialect);
  return std::move(dialect.features);
}

double known_share(const Survey& survey, std::size_t column, const FileLayout& layout) {
  const auto is_punctuation = [](char c) { return (c & 0x80) == 0 && std::isalnum(c) == 0; };
  std::unordered_set<std::string_view> tags;
  for (const std::string& tag : layout.tags) {
    if (!std::ranges::all_of(tag, is_punctuation)) tags.insert(tag);
  }
  const auto is_word = [&](const Cells& cells) {
    return !std::ranges::all_of(cells[column], is_punctuation);
  };
  const double known =
      survey.share([&](const Cells& cells) { return tags.contains(cells[column]); });
  return known > 0 ? known / survey.share(is_word) : 0;
}

bool locate_by_name(const Survey& survey, ConllDialect& dialect) {
  const Names names = names_in(dialect.layout, survey);
  const std::vector<std::size_t> places = match_names(names, survey.names);
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Field& field = dialect.layout.fields[i];
    const bool absent = places[i] == survey.names.size();
    if (absent && is_needed(field)) return false;
    if (field.role == Role::kTexts)
      dialect.features.push_back(absent ? ConllDialect::kAbsent : places[i]);
    if (!field.is_label()) continue;
    dialect.tag = places[i];
    dialect.tag_name = names[i];
  }
  dialect.labelled = dialect.tag < survey.columns;
  dialect.columns = survey.columns;
  dialect.appended = survey.marginals;
  return true;
}

// Of the forms that have the file's number of columns, the fullest counts, unless another finds
// the model's tags in their place.
bool locate_by_position(const Survey& survey, ConllDialect& dialect) {
  std::span<const Field> fields = dialect.layout.fields;
  std::size_t first = 0;
  // Token numbers show by themselves whether they are there.
  if (fields.size() > 2 && fields[0].name == kTokenNumber) {
    fields = fields.subspan(1);
    const auto is_numbered = [](const Cells& cells) { return to_unsigned(cells[0]).has_value(); };
    first = survey.columns > 1 && survey.share(is_numbered) > 0.5 ? 1 : 0;
  } else if (has_idle_numbers(survey, dialect.layout)) {
    if (fields[0].role == Role::kUnused) fields = fields.subspan(1);
    first = 1;
    dialect.id = 0;
  }
  const Form* found = nullptr;
  for (const Form& form : kForms) {
    place(fields, first, form, dialect);
    if (dialect.columns != survey.columns || (found != nullptr && found->labelled)) continue;
    if (found == nullptr || (form.labelled && dialect.tag < survey.columns &&
                             known_share(survey, dialect.tag, dialect.layout) > kMostlyTags)) {
      found = &form;
    }
  }
  place(fields, first, found != nullptr ? *found : kForms[0], dialect);
  const auto is_placeholder = [&](const Cells& cells) {
    return cells[dialect.tag] == "O" || cells[dialect.tag] == "_";
  };
  const bool has_predictions =
      survey.columns == first + fields.size() + 1 &&
      std::ranges::any_of(fields, &Field::is_label) &&
      (survey.last_repeats(dialect.tag) || survey.share(is_placeholder) == 1);
  dialect.appended = survey.marginals + (has_predictions ? 1 : 0);
  return found != nullptr || has_predictions;
}

}  // namespace schuss::conll
