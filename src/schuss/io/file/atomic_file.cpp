#include "schuss/io/file/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "schuss/base/error.h"
#include "schuss/base/text.h"

namespace schuss {

AtomicFile::AtomicFile(const std::filesystem::path& path) : name_(path), target_(path) {
  struct stat status {};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail();
    return;
  }
  if (exists) {
    if (access(path.c_str(), W_OK) != 0) fail();
    target_ = std::filesystem::canonical(path);
  }
  static std::atomic<unsigned> serial = 0;
  do {
    temporary_ = target_.parent_path() / fmt::format(".schuss-{}-{}.tmp", getpid(), serial++);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail();
  if (exists) fchmod(descriptor_, status.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail();
    if (count > 0) bytes = bytes.subspan(count);
  }
}

void AtomicFile::flush() {
  if (!temporary_.empty() && fdatasync(descriptor_) != 0) fail();
}

void AtomicFile::commit() {
  flush();
  if (!temporary_.empty() && rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void AtomicFile::fail() const {
  const char* reason = std::strerror(errno);
  throw Error("cannot write {}: {}", printable(name_.string()), reason);
}

void write_file(const std::filesystem::path& path, std::string_view contents) {
  AtomicFile file(path);
  file.write(contents);
  file.commit();
}

void check_writable(const std::filesystem::path& path) {
  // Opening and closing a pipe would end its reader.
  if (!std::filesystem::is_fifo(path)) const AtomicFile trial(path);
}

}  // namespace schuss
