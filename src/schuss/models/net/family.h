#pragma once

#include "schuss/models/family.h"

namespace schuss::net {

/// Networks: the named ones (cnn, cnn-dropout, mlp), lists of layers, and the default for images.
const Family& family();

}  // namespace schuss::net
