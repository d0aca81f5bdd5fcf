// The table of model families.
#pragma once

#include <string_view>

#include "schuss/models/family.h"

namespace schuss {

/// Throws UsageError if no family knows the spec.
const Family& family_named(std::string_view spec);

/// The family that suits data for which the user named no model.
const Family& default_family(const Examples& examples);

Problem problem_of(const Preprocessor& preprocessor);

}  // namespace schuss
