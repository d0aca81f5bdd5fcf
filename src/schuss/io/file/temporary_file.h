#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "schuss/base/buffer.h"

namespace schuss {

/// A file in $TMPDIR, or else in /var/tmp, since /tmp is often memory itself. It loses its name as
/// soon as it is made, so it is gone when the process is, however that ends.
class TemporaryFile {
 public:
  TemporaryFile();
  ~TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  struct Extent {
    std::size_t offset;
    std::size_t size;
  };

  /// Throws Error, which names the folder, if the disk is full.
  Extent append(std::span<const std::span<const std::byte>> parts);

  /// The bytes take memory from when they are first touched until they are let go.
  Array<std::byte> map(Extent extent) const;
  /// Lets the disk start on bytes that will soon be mapped.
  void read_ahead(Extent extent) const;

 private:
  [[noreturn]] void fail(const char* action) const;

  std::string folder_;
  int descriptor_;
  std::size_t size_ = 0;
};

}  // namespace schuss
