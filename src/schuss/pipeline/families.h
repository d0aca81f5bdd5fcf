// The table of model families.
#pragma once

#include <string_view>

#include "schuss/pipeline/options.h"

namespace schuss {

/// Throws UsageError if no family knows the spec.
const Family& family_named(std::string_view spec);

/// The family that suits data for which the user named no model.
const Family& default_family(const Problem& problem, const Examples& examples,
                             const TrainOptions& options);

/// Throws UsageError if the rows are fields, and the family of `spec` takes features.
void require_suited_encoding(const Family& family, const Problem& problem, std::string_view spec);

Problem problem_of(const Preprocessor& preprocessor);

}  // namespace schuss
