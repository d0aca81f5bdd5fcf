// What Linux lets this process use. A container, a systemd unit or a Slurm job sets its limits
// through control groups (cgroups). Both versions are read, and a group is bound by all above it.
//
// `root` is put before /proc and /sys.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace schuss {

/// The CPU time that the control groups allow, in cores.
std::optional<double> cpu_quota(const std::string& root = "");

/// The bytes that this process could take now without swapping, being throttled or being killed:
/// the least that the machine, its control groups and its own limits allow.
std::uint64_t available_memory(const std::string& root = "");

}  // namespace schuss
