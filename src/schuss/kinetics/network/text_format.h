// Networks as text, in the style of Antimony. docs/topics/kinetics.md gives the grammar.
#pragma once

#include <string>

#include "schuss/kinetics/network/network.h"

namespace schuss::kinetics {

/// `source` names the text in messages. Throws Error with the line and what was expected there.
Network parse_network(const std::string& source, const std::string& text);

}  // namespace schuss::kinetics
