// The file in which a follower keeps its place from one run to the next.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace schuss::detect {

/// How far a log has been read. It knows the log by its contents, which outlast a name or an inode.
struct Mark {
  std::uint64_t offset;
  std::uint64_t hash;

  /// `tail` has the last bytes before the offset.
  static Mark after(std::string_view tail, std::uint64_t offset);
  bool operator==(const Mark&) const = default;
};

/// None if there is no such file yet. Throws Error if the file is something else.
std::vector<Mark> read_bookmark(const std::string& path);
void write_bookmark(const std::string& path, std::span<const Mark> marks);

}  // namespace schuss::detect
