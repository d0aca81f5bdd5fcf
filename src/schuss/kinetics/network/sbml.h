// SBML of any level, through libSBML's C interface.
#pragma once

#include <string>

#include "schuss/kinetics/network/network.h"

namespace schuss::kinetics {

/// `source` names the text in messages. Throws Error on a feature that is not supported, and if
/// libSBML cannot be loaded.
Network parse_sbml(const std::string& source, const std::string& text);

/// Names a libSBML to load in place of the system's, such as the one in a Python package. It counts
/// only until the first SBML is read.
void use_sbml_library(const std::string& path);

}  // namespace schuss::kinetics
