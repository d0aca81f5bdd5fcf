#include "schuss/io/file/temporary_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "schuss/base/error.h"
#include "schuss/base/text.h"

namespace schuss {

TemporaryFile::TemporaryFile() {
  const char* chosen = std::getenv("TMPDIR");
  folder_ = chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
  std::string path = folder_ + "/schuss-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail("make");
  unlink(path.c_str());
}

TemporaryFile::~TemporaryFile() { close(descriptor_); }

TemporaryFile::Extent TemporaryFile::append(std::span<const std::span<const std::byte>> parts) {
  const std::size_t offset = size_;
  std::vector<iovec> vectors;
  for (const auto part : parts)
    vectors.push_back({const_cast<std::byte*>(part.data()), part.size()});
  for (std::span<iovec> left = vectors; !left.empty();) {
    const ssize_t count = writev(descriptor_, left.data(),
                                 static_cast<int>(std::min<std::size_t>(left.size(), IOV_MAX)));
    if (count < 0 && errno != EINTR) fail("write");
    auto done = static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    size_ += done;
    for (; !left.empty() && done >= left[0].iov_len; left = left.subspan(1))
      done -= left[0].iov_len;
    if (done > 0) left[0] = {static_cast<char*>(left[0].iov_base) + done, left[0].iov_len - done};
  }
  return {offset, size_ - offset};
}

Array<std::byte> TemporaryFile::map(Extent extent) const {
  const std::size_t lead = extent.offset % sysconf(_SC_PAGESIZE);
  const std::size_t length = lead + extent.size;
  void* memory = mmap(nullptr, length, PROT_READ, MAP_SHARED, descriptor_,
                      static_cast<off_t>(extent.offset - lead));
  if (memory == MAP_FAILED) fail("read");
  return {{static_cast<const std::byte*>(memory) + lead, extent.size},
          std::shared_ptr<void>(memory, [length](void* start) { munmap(start, length); })};
}

void TemporaryFile::read_ahead(Extent extent) const {
  posix_fadvise(descriptor_, static_cast<off_t>(extent.offset), static_cast<off_t>(extent.size),
                POSIX_FADV_WILLNEED);
}

void TemporaryFile::fail(const char* action) const {
  throw Error(
      "the data does not fit in memory, and schuss cannot {} a temporary file for it in {}: {}; "
      "set TMPDIR to a folder with room, or allow more with --memory",
      action, printable(folder_), std::strerror(errno));
}

}  // namespace schuss
