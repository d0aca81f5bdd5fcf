// Kinds of file that users often have and schuss does not read.
#pragma once

#include "schuss/io/file/input.h"

namespace schuss {

/// Throws Error if the input is one, saying what it is and how to convert it. Takes no bytes.
void refuse_foreign_format(Input& input, bool for_tagger = false);
/// The same from a file's first bytes, but only for the kinds that are not text.
void refuse_binary_format(const std::string& file, std::string_view start);

}  // namespace schuss
