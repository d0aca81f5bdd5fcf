#include "schuss/io/text/conll_detection.h"

#include <algorithm>

#include "schuss/data/text/tokenizer.h"
#include "schuss/io/text/conll_columns.h"
#include "schuss/io/text/conll_places.h"

namespace schuss {
namespace {

// So many lines do not have the same number of words, or a column of capitals, by chance.
constexpr std::size_t kSeveralLines = 3;
constexpr std::size_t kManyLines = 20;

// In a script without spaces, a sentence is one cell too. A token is cut into a few at most.
bool has_whole_sentences(const conll::Survey& survey, const Tokenizer& tokenizer) {
  constexpr std::size_t kMostParts = 3;
  return survey.share([&](const conll::Cells& cells) {
    std::vector<TextPiece> pieces;
    cut_into_pieces(cells[0], pieces);
    return std::ranges::count(pieces, TextPiece::Kind::kLetter, &TextPiece::kind) > 0 &&
           tokenizer(cells[0]).size() > kMostParts;
  }) > 0.5;
}

bool has_column_of_tags(const conll::Survey& survey, const FileLayout& trained, bool fits) {
  const bool several = survey.lines() >= kSeveralLines;
  // A lone line may end in a word that is a tag too, such as X.
  if (survey.lines() == 1 && !fits) return survey.marks_chunks(survey.columns - 1);
  for (std::size_t column = several ? 0 : survey.columns - 1; column < survey.columns; ++column) {
    const auto is_blank = [&](const conll::Cells& cells) { return cells[column] == "_"; };
    if (conll::known_share(survey, column, trained) > 0.5 || survey.marks_chunks(column) ||
        survey.share(is_blank) > 0.5 || (fits && several && survey.capitals_share(column) > 0.5)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_conll(std::string_view start) {
  const conll::Survey survey(start);
  if (survey.declared || survey.has_documents) return true;
  if (!survey.names.empty())
    return survey.sentences > 1 || survey.has_metadata || survey.has_universal_tags();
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

bool is_plain_text(const conll::Survey& survey, const FileLayout& trained) {
  if (survey.lines() == 0 || !survey.names.empty() || survey.has_documents || survey.marginals > 0)
    return false;
  const double aligned = survey.share([](const conll::Cells& /*cells*/) { return true; });
  if (aligned <= 0.5) return aligned < 0.5 || !has_column_of_tags(survey, trained, false);
  ConllDialect dialect = {.layout = trained};
  const bool fits = conll::locate_by_position(survey, dialect);
  // A model from before plain text was read takes for columns whatever it did then.
  if (fits && (!trained.tokenizer || conll::needed_columns(trained) > 1)) return false;
  if (survey.columns == 1) {
    return conll::needed_columns(trained) > 1 ||
           (trained.tokenizer && has_whole_sentences(survey, *trained.tokenizer));
  }
  const bool has_blocks = survey.sentences > 1 && survey.lines() > survey.sentences;
  if (has_blocks && (fits || survey.lines() >= kManyLines)) return false;
  // Such as a key, a tab and a sentence.
  if (survey.has_phrases) return !has_column_of_tags(survey, trained, false);
  return !survey.tabbed && !survey.counts_tokens() && !has_column_of_tags(survey, trained, fits);
}

}  // namespace schuss
