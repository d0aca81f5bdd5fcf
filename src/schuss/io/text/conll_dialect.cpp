// Finds the columns of a layout in a file, whether training has just chosen it or a model stored
// it.
#include "schuss/io/text/conll_dialect.h"

#include <algorithm>
#include <span>
#include <utility>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/data/table.h"
#include "schuss/io/text/conll_columns.h"
#include "schuss/io/text/conll_survey.h"
#include "schuss/io/text/entity_spans.h"

namespace schuss {
namespace conll {
namespace {

using Role = FileLayout::Role;

// The names that CoNLL-U would have for the training data's columns.
Names names_in(const FileLayout& layout) {
  Names names;
  std::ranges::transform(layout.fields, std::back_inserter(names), &FileLayout::Field::name);
  const bool standard =
      names.size() == universal_names().size() && names[0] == default_column_name(0);
  return standard ? universal_names() : names;
}

// Returns false unless the file names all the columns that give features.
bool locate_by_name(const Survey& survey, ConllDialect& dialect) {
  const Names names = names_in(dialect.layout);
  const std::vector<std::size_t> places = match_names(names, survey.names);
  std::vector<std::size_t> features;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const FileLayout::Field& field = dialect.layout.fields[i];
    if (field.role == Role::kTexts) features.push_back(places[i]);
    if (!field.is_label()) continue;
    dialect.tag = places[i];
    dialect.tag_name = names[i];
  }
  if (std::ranges::count(features, survey.names.size()) > 0) return false;
  dialect.features = std::move(features);
  dialect.labelled = dialect.tag < survey.columns;
  dialect.columns = survey.columns;
  dialect.appended = survey.marginals;
  return true;
}

// A file has the training data's columns, perhaps without the tags, and perhaps without those that
// are unused. One that fits none of these is taken to have them all, and its first line is blamed.
void locate_by_position(const Survey& survey, ConllDialect& dialect) {
  std::span<const FileLayout::Field> fields = dialect.layout.fields;
  // Token numbers show by themselves whether they are there.
  if (fields.size() > 2 && fields[0].name == kTokenNumber) {
    fields = fields.subspan(1);
    const auto is_numbered = [](const Cells& cells) { return to_unsigned(cells[0]).has_value(); };
    dialect.columns = survey.columns > 1 && survey.share(is_numbered) > 0.5 ? 1 : 0;
  }
  const std::size_t columns = survey.columns - dialect.columns;
  const std::size_t unused = std::ranges::count(fields, Role::kUnused, &FileLayout::Field::role);
  const std::size_t tag =
      std::ranges::find_if(fields, &FileLayout::Field::is_label) - fields.begin();
  const std::size_t absent = fields.size() - columns;  // Wraps around if there are more.
  const bool has_unused = absent <= 1 || (absent != unused && absent != unused + 1);
  dialect.labelled = absent != (has_unused ? 1 : unused + 1);
  for (const FileLayout::Field& field : fields) {
    if (field.role == Role::kTexts) dialect.features.push_back(dialect.columns);
    if (field.is_label()) dialect.tag = dialect.columns;
    const bool present =
        field.is_label() ? dialect.labelled : field.role == Role::kTexts || has_unused;
    dialect.columns += present ? 1 : 0;
  }
  dialect.appended = survey.marginals;
  const auto is_placeholder = [&](const Cells& cells) {
    return cells[dialect.tag] == "O" || cells[dialect.tag] == "_";
  };
  if (columns == fields.size() + 1 && tag < fields.size() &&
      (survey.last_repeats(dialect.tag) || survey.share(is_placeholder) == 1)) {
    ++dialect.appended;
  }
}

// Its tokens are the one column of features.
ConllDialect dialect_of_spans(const std::string& file, bool labelled, const ReadOptions& options,
                              const FileLayout* trained) {
  if (trained == nullptr && (options.label || options.ignore || options.text))
    throw Error("{} holds texts and their entities, so it has no columns for options to name",
                file);
  if (trained == nullptr && !labelled)
    throw Error("{} has texts but no entities to learn from, such as \"label\": [[0, 3, \"PER\"]]",
                file);
  const FileLayout layout = trained != nullptr ? *trained : conll_layout(2);
  if (std::ranges::count(layout.fields, Role::kTexts, &FileLayout::Field::role) > 1)
    throw Error("{} has only words, but the training data had more columns of features", file);
  return {.layout = layout,
          .columns = labelled ? 2U : 1U,
          .features = {0},
          .tag = 1,
          .labelled = labelled,
          .spans = true};
}

}  // namespace
}  // namespace conll

bool is_conll(std::string_view start) {
  const conll::Survey survey(start);
  if (survey.declared || survey.has_documents) return true;
  if (!survey.names.empty()) return survey.sentences > 1 || survey.has_metadata;
  if (survey.columns < 2) return false;
  const std::size_t tag = conll::likely_tag_column(survey, {});
  const double chunks = survey.chunk_share(tag);
  const double outside = survey.outside_share(tag);
  // A table may have codes such as B-12 in any column, so there it takes more evidence.
  if (tag + 1 < survey.columns && !survey.is_nested(tag + 1)) {
    return survey.marks_chunks(tag) && outside > 0 && survey.sentences > 1;
  }
  // Files in which entities are rare may start without one.
  return chunks + outside >= 0.9 &&
         (chunks > 0 ? survey.sentences > 1 || outside > 0 : survey.sentences > 2);
}

FileLayout conll_layout(std::size_t columns) {
  FileLayout layout = {.conll = true};
  for (std::size_t i = 0; i < columns; ++i) {
    layout.fields.push_back({default_column_name(i), FileLayout::Role::kTexts});
  }
  layout.fields.back().role = FileLayout::Role::kTextLabel;
  return layout;
}

ConllDialect ConllDialect::of(const std::string& file, std::string_view start,
                              const ReadOptions& options, const FileLayout* trained) {
  if (options.weight || options.id || options.numeric || options.categorical || options.separator ||
      options.header || options.quotes || options.decimal || options.missing || options.labels) {
    throw Error(
        "{} is a CoNLL file, for which the only options of reading are --label, --ignore, "
        "--text and --encoding",
        file);
  }
  if (trained != nullptr && !trained->conll) {
    throw Error("{} holds sentences, but the model was not trained on a CoNLL file", file);
  }
  if (trained == nullptr && trim(start).empty()) throw Error("{} is empty: it has no rows", file);
  if (const SpanLines lines = survey_span_lines(start); lines != SpanLines::kNone)
    return conll::dialect_of_spans(file, lines != SpanLines::kTexts, options, trained);
  const conll::Survey survey(start);
  ConllDialect dialect = {
      .layout = trained != nullptr ? *trained : conll::chosen_layout(file, survey, options),
      .tabbed = survey.tabbed,
      .commented = survey.commented,
      .document_marks_are_tokens = options.document_marks_are_tokens,
      .universal = !survey.names.empty()};
  if (!dialect.universal) {
    conll::locate_by_position(survey, dialect);
  } else if (!conll::locate_by_name(survey, dialect)) {
    throw Error("{} has the columns of CoNLL-U ({}), but the training data had others", file,
                printable(join(survey.names, " ")));
  }
  dialect.id = conll::place_of(survey.names, "ID");
  if (const auto misc = conll::place_of(survey.names, "MISC"); misc > dialect.tag) {
    dialect.misc = misc;
  }
  if (trained == nullptr) conll::tell_of_doubts(file, survey, options, dialect);
  return dialect;
}

}  // namespace schuss
