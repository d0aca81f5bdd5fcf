#pragma once

#include <cstdint>
#include <string>

#include "schuss/base/option.h"

namespace schuss {

/// Such as 256M or 1.5GB, in powers of 1024.
Syntax<std::uint64_t> memory_size_syntax();
std::string memory_size_text(std::uint64_t bytes);

}  // namespace schuss
