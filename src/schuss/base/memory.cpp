#include "schuss/base/memory.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>

#include "schuss/base/text.h"

namespace schuss {
namespace {

constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();
constexpr std::string_view kSizeUnits = "kmgt";

// The number that follows the word `key` in a file, or with no key the number that it starts with.
std::optional<std::uint64_t> number_in(const std::string& path, std::string_view key = "") {
  std::ifstream file(path);
  std::string word;
  while (word != key && file >> word) continue;
  return file >> word ? to_unsigned(word) : std::nullopt;
}

struct GroupFiles {
  const char* mount;
  const char* limit;
  const char* held;  // In memory.stat. Cached files do not count, as the kernel takes them back.
};
constexpr GroupFiles kFirstVersion = {"/sys/fs/cgroup/memory", "/memory.limit_in_bytes",
                                      "total_rss"};
constexpr GroupFiles kSecondVersion = {"/sys/fs/cgroup", "/memory.max", "anon"};

// A group is bound by all those above it. Inside a container only the top one is to be seen.
std::uint64_t room_in_group(const std::string& root, const GroupFiles& files, std::string group) {
  std::uint64_t room = kUnlimited;
  while (true) {
    const std::string folder = fmt::format("{}{}{}", root, files.mount, group);
    if (const auto limit = number_in(folder + files.limit)) {
      const std::uint64_t held = number_in(folder + "/memory.stat", files.held).value_or(0);
      room = std::min(room, *limit - std::min(*limit, held));
    }
    if (group.find('/') == std::string::npos) return room;
    group.erase(group.rfind('/'));
  }
}

std::optional<std::uint64_t> parse_memory_size(std::string_view written) {
  std::string text = lower_case(written);
  if (text.ends_with('b')) text.resize(text.size() - (text.ends_with("ib") ? 2 : 1));
  const std::size_t unit = text.empty() ? std::string::npos : kSizeUnits.find(text.back());
  if (unit != std::string::npos) text.pop_back();
  const double bytes =
      std::ldexp(to_number(trim(text)).value_or(0), 10 * static_cast<int>(unit + 1));
  return bytes >= 0x1p20 && bytes < 0x1p60 ? std::optional<std::uint64_t>(bytes) : std::nullopt;
}

}  // namespace

std::uint64_t available_memory(const std::string& root) {
  const auto kilobytes = number_in(root + "/proc/meminfo", "MemAvailable:");
  std::uint64_t room = kilobytes ? *kilobytes * 1024 : kUnlimited / 4;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // Each is number:controllers:path.
    const std::vector<std::string> parts = split(line, ':');
    if (parts.size() < 3 || !(parts[1].empty() || parts[1] == "memory")) continue;
    room = std::min(
        room, room_in_group(root, parts[1].empty() ? kSecondVersion : kFirstVersion, parts[2]));
  }
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    // These count addresses, and arrays reserve more of those than they touch.
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
      room = std::min<std::uint64_t>(room, limit.rlim_cur / 2);
    }
  }
  return room;
}

Syntax<std::uint64_t> memory_size_syntax() {
  return {"SIZE", "a size of 1M or more, such as 256M or 8G", parse_memory_size, memory_size_text};
}

std::string memory_size_text(std::uint64_t bytes) {
  auto size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1000 && unit + 1 < kSizeUnits.size(); ++unit) size /= 1024;
  return fmt::format("{:.3g}{}", size, "KMGT"[unit]);
}

}  // namespace schuss
