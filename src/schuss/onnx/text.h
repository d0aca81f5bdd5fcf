// The features of a column of free text. ONNX cannot cut a text, so each row comes as a list of its
// words and, for a model with n-grams, a list of its characters.
#pragma once

#include "schuss/onnx/graph.h"
#include "schuss/preprocess/text/text_encoding.h"

namespace schuss::onnx {

/// After a column's name, it names the input of characters.
inline constexpr const char* kCharactersSuffix = ".characters";

/// Adds that input if it is needed, and the patterns that cut a text to the metadata.
Name add_text(const TextEncoding& encoding, const std::string& column, const Name& words,
              Graph& graph);

}  // namespace schuss::onnx
