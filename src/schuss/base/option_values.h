// Options as text under their names, which is how studies, checkpoints and Python give them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "schuss/base/option.h"

namespace schuss {

/// Throws UsageError for a name that no group has, or a value that is not allowed.
void set_by_name(const std::vector<OptionGroup>& groups, std::map<std::string, std::string> values);

}  // namespace schuss
