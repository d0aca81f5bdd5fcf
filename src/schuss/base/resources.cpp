#include "schuss/base/resources.h"

#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <vector>

#include "schuss/base/text.h"

namespace schuss {
namespace {

namespace fs = std::filesystem;

// The number that follows the word `key` in a file, or with no key the number that it starts with.
std::optional<std::uint64_t> number_in(const fs::path& path, std::string_view key = "") {
  std::ifstream file(path);
  std::string word;
  while (word != key && file >> word) continue;
  return file >> word ? to_unsigned(word) : std::nullopt;
}

// Adds the folders from `mount` down to the group. A container may have only its own part of the
// tree mounted, and then the leading parts of the group's path are not there.
void add_lineage(fs::path mount, const fs::path& group, std::vector<fs::path>& folders) {
  folders.push_back(mount);
  for (const fs::path& part : group.relative_path()) {
    if (std::error_code ignored; part != ".." && fs::is_directory(mount / part, ignored))
      folders.push_back(mount /= part);
  }
}

// The folders of this process's group and its ancestors, in each tree that may have `controller`.
std::vector<fs::path> group_folders(const std::string& root, const std::string& controller) {
  const fs::path mounts = root + "/sys/fs/cgroup";
  std::vector<fs::path> folders;
  std::ifstream lines(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;  // Empty in version 2, which has one tree for all.
  std::string group;
  while (getline(lines, number, ':') && getline(lines, controllers, ':') && getline(lines, group)) {
    if (controllers.empty()) {
      add_lineage(mounts, group, folders);
    } else if (std::ranges::count(split(controllers, ','), controller) > 0) {
      // A tree that controllers share is named after them all, or has a link for each.
      std::error_code ignored;
      const bool is_linked = fs::exists(mounts / controller, ignored);
      add_lineage(mounts / (is_linked ? controller : controllers), group, folders);
    }
  }
  return folders;
}

// "max" in version 2 and -1 in version 1 mean that there is none.
std::optional<double> quota_of_group(const fs::path& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

std::optional<double> cpu_quota(const std::string& root) {
  std::optional<double> least;
  for (const fs::path& folder : group_folders(root, "cpu")) {
    if (const auto quota = quota_of_group(folder)) least = std::min(*quota, least.value_or(*quota));
  }
  return least;
}

std::uint64_t available_memory(const std::string& root) {
  // Each limit's file, and the entry of memory.stat that counts against it. Cached files are left
  // out, as the kernel takes them back.
  constexpr std::pair<const char*, const char*> kLimits[] = {
      {"memory.max", "anon"}, {"memory.high", "anon"}, {"memory.limit_in_bytes", "total_rss"}};

  const auto kilobytes = number_in(root + "/proc/meminfo", "MemAvailable:");
  std::uint64_t room =
      kilobytes ? *kilobytes * 1024 : std::numeric_limits<std::uint64_t>::max() / 4;
  for (const fs::path& folder : group_folders(root, "memory")) {
    for (const auto& [file, entry] : kLimits) {
      const std::optional<std::uint64_t> limit = number_in(folder / file);
      if (!limit) continue;
      const std::uint64_t held = number_in(folder / "memory.stat", entry).value_or(0);
      room = std::min(room, *limit - std::min(*limit, held));
    }
  }
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    // These count addresses, and arrays reserve more of those than they touch.
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
      room = std::min<std::uint64_t>(room, limit.rlim_cur / 2);
    }
  }
  return room;
}

}  // namespace schuss
