#include "schuss/io/text/conll_columns.h"

#include <algorithm>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/data/table.h"

namespace schuss::conll {
namespace {

using Role = FileLayout::Role;

std::size_t column_for(std::string_view option, const std::string& name, const std::string& file,
                       const Survey& survey) {
  const std::size_t place =
      place_of(survey.names, name).value_or(to_unsigned(name).value_or(0) - 1);
  if (place < survey.columns) return place;
  throw Error("{} has no column {} for --{}; it has columns 1 to {}{}", file, quote(name), option,
              survey.columns,
              survey.names.empty() ? "" : ", or " + printable(join(survey.names, " ")));
}

// Whether the words come last, and `column` has their tags. Words keep bringing new values, where
// tags soon repeat. Where the words are few too, capitals tell.
bool tags_the_last(const Survey& survey, std::size_t column) {
  constexpr double kNewWords = 0.2;  // Prose has twice that among its first thousand.
  const std::size_t last = survey.columns - 1;
  const double words = survey.distinct_share(last);
  const double tags = survey.distinct_share(column);
  for (std::size_t other = column + 1; other < last; ++other) {
    if (survey.distinct_share(other) > 2 * words) return false;
  }
  const double tag_capitals = survey.capitals_share(column);
  const double word_capitals = survey.capitals_share(last);
  if (word_capitals > 0.5 && tag_capitals < 0.5) return false;
  return (words > kNewWords && words > 2 * tags) ||
         (words > tags && tag_capitals > 0.5 && word_capitals < 0.5);
}

std::size_t tag_column(const std::string& file, const Survey& survey, const ReadOptions& options,
                       std::span<const std::size_t> ignored) {
  if (options.label) return column_for("label", *options.label, file, survey);
  if (const auto upos = place_of(survey.names, "UPOS")) return *upos;
  const std::size_t likely = likely_tag_column(survey, ignored);
  const std::size_t last = survey.columns - 1;
  if (likely != last || survey.marks_chunks(last) || survey.outside_share(last) > 0.5)
    return likely;
  std::size_t first = survey.counts_tokens() ? 1 : 0;
  while (std::ranges::count(ignored, first) > 0) ++first;
  return first < last && tags_the_last(survey, first) ? first : last;
}

bool has_tokens(std::span<const FileLayout::Field> fields) {
  return std::ranges::count(fields, Role::kTexts, &FileLayout::Field::role) > 0;
}

}  // namespace

std::size_t likely_tag_column(const Survey& survey, std::span<const std::size_t> ignored) {
  const std::size_t last = survey.columns - 1;
  const auto is_free = [&](std::size_t column) { return std::ranges::count(ignored, column) == 0; };
  for (std::size_t column = survey.columns; column-- > 0;) {
    // Between the ends, a column that is mostly O may be a feature.
    const bool at_end = column == 0 || column == last;
    const bool holds_tags =
        survey.marks_chunks(column) || (at_end && survey.outside_share(column) > 0.5);
    if (!holds_tags || !is_free(column)) continue;
    return survey.is_nested(column) && is_free(column - 1) ? column - 1 : column;
  }
  return last;
}

FileLayout chosen_layout(const std::string& file, const Survey& survey,
                         const ReadOptions& options) {
  if (survey.columns < 2) {
    throw Error("{} needs a token and a tag on each line, with spaces or tabs between them", file);
  }
  FileLayout layout = conll_layout(survey.columns);
  // CoNLL-U's other annotations would give the tag away, and new text has only its words.
  const auto words = options.ignore ? std::nullopt : place_of(survey.names, "FORM");
  for (std::size_t i = 0; i < survey.columns; ++i) {
    if (survey.declared) layout.fields[i].name = survey.names[i];
    layout.fields[i].role = words && i != *words ? Role::kUnused : Role::kTexts;
  }
  std::vector<std::size_t> ignored;
  for (const std::string& name : options.ignore.value_or(Names())) {
    ignored.push_back(column_for("ignore", name, file, survey));
  }
  const std::size_t tag = tag_column(file, survey, options, ignored);
  layout.fields[tag].role = Role::kTextLabel;
  for (const std::size_t place : ignored) {
    if (place == tag) {
      throw UsageError("--ignore names the column of the tags; choose another with --label");
    }
    layout.fields[place].role = Role::kUnused;
  }
  const std::span fields(layout.fields);
  if (!has_tokens(fields)) throw UsageError("--label and --ignore leave no column of tokens");
  const bool named = !survey.names.empty();
  if (!named && tag > 0 && has_tokens(fields.subspan(1)) && survey.counts_tokens()) {
    fields[0].name = kTokenNumber;
    fields[0].role = Role::kUnused;
  }
  // What follows both the tokens and their tags, such as who gave the tag, would give it away.
  if (!named && !options.label && has_tokens(fields.first(tag))) {
    for (FileLayout::Field& field : fields.subspan(tag + 1)) field.role = Role::kUnused;
  }
  for (const std::string& name : options.text.value_or(Names())) {
    const std::size_t place = column_for("text", name, file, survey);
    if (place == tag || std::ranges::count(ignored, place) > 0) continue;
    fields[place].role = Role::kTexts;
    if (!named) fields[place].name = default_column_name(place);
  }
  return layout;
}

void tell_of_doubts(const std::string& file, const Survey& survey, const ReadOptions& options,
                    ConllDialect& dialect) {
  if (dialect.layout.fields[0].name == kTokenNumber) {
    dialect.notices.push_back(
        fmt::format("{}: column 1 numbers the tokens, and is left out; --text 1 keeps it", file));
  }
  if (options.label) return;
  if (!dialect.universal && dialect.tag + 1 < survey.columns) {
    dialect.notices.push_back(
        fmt::format("{}: the tags are in column {}{}; --label names another", file, dialect.tag + 1,
                    dialect.features.back() < dialect.tag ? ", and what follows is left out" : ""));
  }
  if (survey.declared && survey.names != universal_names()) {
    dialect.notices.push_back(
        fmt::format("{}: the tags are in the column {}; --label names another", file,
                    quote(survey.names[dialect.tag])));
  }
  const std::size_t before = survey.columns - 2;
  if (!dialect.universal && before > 0 && dialect.features.back() == before &&
      survey.last_repeats(before)) {
    dialect.notices.push_back(fmt::format(
        "{}: column {} mostly repeats the tags, and is taken as a feature; if new text will lack "
        "it, give --ignore {}",
        file, before + 1, before + 1));
  }
}

}  // namespace schuss::conll
