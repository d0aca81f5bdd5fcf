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
namespace {

constexpr const char* kDescriptors = "/proc/self/fd";

}  // namespace

AtomicFile::AtomicFile(const std::filesystem::path& path) : name_(path), target_(path) {
  struct stat status {};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) fail();
  if (exists && !S_ISREG(status.st_mode)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail();
    is_direct_ = true;
    return;
  }
  if (exists) {
    if (access(path.c_str(), W_OK) != 0) fail();
    target_ = std::filesystem::canonical(path);
  }
  constexpr int kFlags = O_WRONLY | O_CLOEXEC;
  if (access(kDescriptors, X_OK) == 0) {
    descriptor_ = open((target_.parent_path() / ".").c_str(), kFlags | O_TMPFILE, 0666);
  }
  if (descriptor_ < 0) {  // Some file systems, such as NFS, have no files without names.
    name_temporary([this](const char* name) {
      return descriptor_ = open(name, kFlags | O_CREAT | O_EXCL, 0666);
    });
  }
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
  if (!is_direct_ && fdatasync(descriptor_) != 0) fail();
}

void AtomicFile::commit() {
  if (is_direct_) return;
  flush();
  if (temporary_.empty()) {  // A link cannot replace the target, so it takes two steps.
    const std::string nameless = fmt::format("{}/{}", kDescriptors, descriptor_);
    name_temporary([&](const char* name) {
      return linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW);
    });
  }
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

template <class Create>
void AtomicFile::name_temporary(const Create& create) {
  static std::atomic<unsigned> serial = 0;
  while (temporary_.empty()) {
    const auto name = target_.parent_path() / fmt::format(".schuss-{}-{}.tmp", getpid(), serial++);
    if (create(name.c_str()) >= 0) {
      temporary_ = name;
    } else if (errno != EEXIST) {
      fail();
    }
  }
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
