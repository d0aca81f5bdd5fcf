// Kinds of file that users often have and schuss does not read.
#pragma once

#include "schuss/io/file/input.h"

namespace schuss {

/// Throws Error if the input is one, saying what it is and how to convert it. Takes no bytes.
void refuse_foreign_format(Input& input);

}  // namespace schuss
