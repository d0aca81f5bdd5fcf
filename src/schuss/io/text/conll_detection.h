// Tells CoNLL files from tables, and from plain text.
#pragma once

#include <string_view>

#include "schuss/data/layout.h"
#include "schuss/io/text/conll_survey.h"

namespace schuss {

/// Whether the first lines of a file are surely in this format: CoNLL-U, or sentences whose tags
/// mark chunks.
bool is_conll(std::string_view start);

/// Whether a file for a trained tagger has a sentence on each line, and not a token.
bool is_plain_text(const conll::Survey& survey, const FileLayout& trained);

}  // namespace schuss
