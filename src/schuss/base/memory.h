#pragma once

#include <cstdint>
#include <string>

#include "schuss/base/option.h"

namespace schuss {

/// The bytes that this process could take now without swapping or being killed: the least that the
/// machine, its control groups (a container's or a Slurm job's) and its own limits allow. `root` is
/// put before /proc and /sys.
std::uint64_t available_memory(const std::string& root = "");

/// Such as 256M or 1.5GB, in powers of 1024.
Syntax<std::uint64_t> memory_size_syntax();
std::string memory_size_text(std::uint64_t bytes);

}  // namespace schuss
