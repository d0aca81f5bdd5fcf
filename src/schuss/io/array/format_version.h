// A stored file's metadata gives the version of its format, and every earlier version still opens.
#pragma once

#include <cstdint>
#include <string_view>

#include "schuss/base/text.h"

namespace schuss {

inline bool is_known_version(std::string_view version, std::uint64_t newest) {
  const std::uint64_t number = to_unsigned(version).value_or(0);
  return number >= 1 && number <= newest;
}

}  // namespace schuss
