#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

namespace schuss {

/// Writes a file so that its name always holds either the old contents or all of the new ones,
/// through a full disk, a kill or a power cut. Throws Error with the name and the reason. Where the
/// file system allows, the new contents have no name until `commit`, so a kill leaves nothing
/// behind.
///
/// A link is followed, and an existing file keeps its permissions. A device or a pipe, which cannot
/// be replaced, is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  /// Discards what was written, unless it was committed.
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// Puts the contents on the disk. Flush each of several files before committing any.
  void flush();
  void commit();

 private:
  /// Tries names beside the target until `create(name)`, a system call, finds one free.
  template <class Create>
  void name_temporary(const Create& create);
  [[noreturn]] void fail() const;

  std::filesystem::path name_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  bool is_direct_ = false;
};

void write_file(const std::filesystem::path& path, std::string_view contents);

/// Throws now, before a long run, if writing `path` afterwards could not even start.
void check_writable(const std::filesystem::path& path);

}  // namespace schuss
