// The table of contents of a ZIP archive, with the 64-bit extensions (PKWARE's APPNOTE, 4.3).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace schuss {

/// One file in an archive. Input reads it.
struct ZipEntry {
  std::string name;
  std::uint64_t offset;  ///< Of its data, in the archive.
  std::uint64_t packed_size;
  bool deflated;
  std::uint32_t checksum;
};

/// Whether a file that starts with these four bytes is a ZIP archive.
bool is_zip(std::string_view start);

/// The files whose names end in `extension`. Throws Error if the archive is damaged.
std::vector<ZipEntry> list_zip(const std::string& path, std::string_view extension);

}  // namespace schuss
