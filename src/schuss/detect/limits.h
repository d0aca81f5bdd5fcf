// Sizes past which flows are refused. docs/limits.md lists them for users.
#pragma once

#include "schuss/base/limits.h"

namespace schuss::limits {

/// Bytes in the line of one flow, a detector's features, and the kinds of attack that it names.
inline constexpr std::size_t kFlowLineBytes = std::size_t{1} << 22;
inline constexpr std::size_t kFlowFields = 1000;
inline constexpr std::size_t kAttackKinds = 1000;

}  // namespace schuss::limits
