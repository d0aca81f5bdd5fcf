// JSON lines that each hold a text and the spans of its entities, as doccano exports them:
//
//   {"text": "Ann left Oslo.", "label": [[0, 3, "PER"], [9, 13, "LOC"]]}
//
// They are read as the CoNLL file of the same tokens, with the tags B-PER, I-PER and O.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/data/text/tokenizer.h"

namespace schuss {

enum class SpanLines {
  kNone,   ///< The file is of some other kind.
  kTexts,  ///< Its lines have texts, and no list of spans.
  kEmpty,  ///< They have such lists, with nothing in them.
  kEntities,
};

/// What a file's first lines are.
SpanLines survey_span_lines(std::string_view start);

struct AnnotatedText {
  std::string_view text;
  std::vector<TextToken> tokens;
  std::vector<std::string> tags;  ///< For each token, or none.
};

/// Calls `use` for each of `lines`, with tags if they are `labelled`. Returns how many spans were
/// left out, since they overlap a longer one. Throws BadText.
std::size_t for_each_annotated_text(std::string_view lines, bool labelled,
                                    const Tokenizer& tokenizer,
                                    const std::function<void(const AnnotatedText&)>& use);

}  // namespace schuss
