#pragma once

#include "schuss/models/family.h"

namespace schuss::crf {

/// "crf": a linear-chain conditional random field, which tags each token of a sentence.
const Family& family();

}  // namespace schuss::crf
