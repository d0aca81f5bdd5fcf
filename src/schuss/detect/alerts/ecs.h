// Alerts and incidents in the Elastic Common Schema.
#pragma once

#include <string>
#include <string_view>

#include "schuss/base/json.h"

namespace schuss::detect {

/// Rewrites whole lines of JSON, each an alert, a group of alerts or an incident.
std::string to_ecs(std::string_view lines);

/// An alert's or an incident's `reasons`, as in "orig_bytes 90000 (usually 300)".
std::string reasons_text(const Json& reasons);

}  // namespace schuss::detect
