#include "schuss/io/text/conll_dialect.h"

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/data/table.h"
#include "schuss/io/text/conll_columns.h"
#include "schuss/io/text/conll_detection.h"
#include "schuss/io/text/conll_places.h"
#include "schuss/io/text/entity_spans.h"

namespace schuss {
namespace {

ConllDialect dialect_of_spans(const std::string& file, bool labelled, const ReadOptions& options,
                              const FileLayout* trained) {
  if (trained == nullptr && (options.label || options.ignore || options.text))
    throw Error("{} holds texts and their entities, so it has no columns for options to name",
                file);
  if (trained == nullptr && !labelled)
    throw Error("{} has texts but no entities to learn from, such as \"label\": [[0, 3, \"PER\"]]",
                file);
  ConllDialect dialect =
      ConllDialect::of_texts(file, trained != nullptr ? *trained : conll_layout(2));
  dialect.form = ConllDialect::Form::kSpans;
  dialect.labelled = labelled;
  return dialect;
}

// pandas and some editors drop empty lines. One long sequence that has no stops, such as a genome,
// is what it seems. A model may have learnt whole documents, so only training cuts the file.
void handle_lost_blank_lines(const std::string& file, const conll::Survey& survey, bool is_training,
                             ConllDialect& dialect) {
  constexpr std::size_t kLongestSentence = 200;
  if (dialect.id) {
    dialect.ids_start_sentences = survey.sentences == 1;
    return;
  }
  if (survey.sentences > 1 || survey.lines() <= kLongestSentence || dialect.features.empty())
    return;
  const std::size_t words = dialect.features.front();
  if (words >= survey.columns) return;
  const auto is_stop = [=](const conll::Cells& cells) { return conll::is_stop(cells[words]); };
  if (survey.share(is_stop) * kLongestSentence < 2) return;
  if (is_training) dialect.stops = words;
  dialect.notices.push_back(fmt::format(
      "{} has no blank lines between its sentences, so {}; put a blank line after each", file,
      is_training ? "they are taken to end at full stops" : "it is tagged as one sentence"));
}

}  // namespace

FileLayout conll_layout(std::size_t columns) {
  FileLayout layout = {.conll = true};
  for (std::size_t i = 0; i < columns; ++i) {
    layout.fields.push_back({default_column_name(i), FileLayout::Role::kTexts});
  }
  layout.fields.back().role = FileLayout::Role::kTextLabel;
  return layout;
}

ConllDialect ConllDialect::of_texts(const std::string& file, const FileLayout& layout) {
  if (const std::size_t needed = conll::needed_columns(layout); needed > 1) {
    throw Error(
        "{} has only words, but the model needs {} columns for each token; to tag plain text, "
        "train on the words alone, with --ignore for the other columns",
        file, needed);
  }
  return {.layout = layout,
          .form = Form::kText,
          .features = conll::places_of_needed(layout),
          .labelled = false};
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
    return dialect_of_spans(file, lines != SpanLines::kTexts, options, trained);
  const conll::Survey survey(start);
  if (trained != nullptr && !options.format && is_plain_text(survey, *trained))
    return of_texts(file, *trained);
  ConllDialect dialect = {
      .layout = trained != nullptr ? *trained : conll::chosen_layout(file, survey, options),
      .tabbed = survey.tabbed,
      .commented = survey.commented,
      .as_first_release = options.as_first_release,
      .universal = !survey.names.empty()};
  if (!dialect.universal) {
    const bool fits = conll::locate_by_position(survey, dialect);
    dialect.may_be_text = trained != nullptr && conll::needed_columns(*trained) == 1 &&
                          (!fits || dialect.columns == 1);
  } else if (!conll::locate_by_name(survey, dialect)) {
    throw Error("{} has the columns of CoNLL-U ({}), but the training data had others", file,
                printable(join(survey.names, " ")));
  }
  if (dialect.universal) dialect.id = conll::place_of(survey.names, "ID");
  if (const auto misc = conll::place_of(survey.names, "MISC"); misc > dialect.tag) {
    dialect.misc = misc;
  }
  if (trained == nullptr) conll::tell_of_doubts(file, survey, options, dialect);
  if (!dialect.as_first_release) handle_lost_blank_lines(file, survey, trained == nullptr, dialect);
  return dialect;
}

}  // namespace schuss
