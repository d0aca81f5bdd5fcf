// JSON lines that each hold a text and the spans of its entities, as doccano exports them:
//
//   {"text": "Ann left Oslo.", "label": [[0, 3, "PER"], [9, 13, "LOC"]]}
//
// They are read as the CoNLL file of the same tokens, with the tags B-PER, I-PER and O.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace schuss {

enum class SpanLines {
  kNone,   ///< The file is of some other kind.
  kTexts,  ///< Its lines have texts, and no list of spans.
  kEmpty,  ///< They have such lists, with nothing in them.
  kEntities,
};

/// What a file's first lines are.
SpanLines survey_span_lines(std::string_view start);

/// Appends a sentence for each of `lines`, with a column of tags if they are `labelled`. Returns
/// how many spans were left out, since they overlap a longer one. Throws BadText.
std::size_t append_as_conll(std::string_view lines, bool labelled, std::string& out);

}  // namespace schuss
