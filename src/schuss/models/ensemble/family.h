#pragma once

#include "schuss/models/family.h"

namespace schuss::ensemble {

/// "ensemble", or "ensemble(MEMBERS,WIDTH,EMBEDDING)" with any of the last sizes left out.
const Family& family();

}  // namespace schuss::ensemble
