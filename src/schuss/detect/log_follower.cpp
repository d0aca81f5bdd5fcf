#include "schuss/detect/log_follower.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <list>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "schuss/base/error.h"
#include "schuss/base/stopwatch.h"
#include "schuss/base/text.h"

namespace schuss::detect {
namespace {

constexpr std::chrono::milliseconds kPause{5};
constexpr std::size_t kTailBytes = 4096;
// A renamed file is closed when it has been still for this long, or when so many follow it.
constexpr double kGraceSeconds = 10;
constexpr std::size_t kMostOpenFiles = 32;

class OpenFile {
 public:
  explicit OpenFile(const std::string& path)
      : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ >= 0) fstat(descriptor_, &status_);
  }
  ~OpenFile() { close(descriptor_); }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  bool is_open() const { return descriptor_ >= 0; }
  bool is_regular() const { return S_ISREG(status_.st_mode); }
  bool is(const OpenFile& other) const {
    return status_.st_dev == other.status_.st_dev && status_.st_ino == other.status_.st_ino;
  }

  /// Reads from `offset`, or gives nothing if the bytes before it are not `tail`. One call reads
  /// both, so a file that was emptied and has grown again cannot pass for the old one.
  std::optional<std::size_t> read_after(std::string_view tail, std::size_t offset,
                                        std::span<char> out) const {
    char before[kTailBytes];
    const iovec parts[] = {{before, tail.size()}, {out.data(), out.size()}};
    const ssize_t count = preadv(descriptor_, parts, 2, static_cast<off_t>(offset - tail.size()));
    if (count < 0) throw Error("cannot read the log: {}", std::strerror(errno));
    if (count < std::ssize(tail) || tail != std::string_view(before, tail.size())) return {};
    return count - tail.size();
  }

 private:
  int descriptor_;
  struct stat status_ {};
};

using SharedFile = std::shared_ptr<const OpenFile>;

// Opens each file that comes to have the name, even while the reader is held up by its output.
class Watcher {
 public:
  Watcher(const std::string& path, SharedFile first)
      : thread_([this, path, latest = std::move(first)](const std::stop_token& stop) mutable {
          for (; !stop.stop_requested(); std::this_thread::sleep_for(kPause)) {
            const auto file = std::make_shared<const OpenFile>(path);
            if (!file->is_regular() || file->is(*latest)) continue;
            const std::scoped_lock lock(mutex_);
            found_.push_back(latest = file);
          }
        }) {}

  std::vector<SharedFile> take_found() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(found_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<SharedFile> found_;
  std::jthread thread_;
};

struct FollowedFile {
  SharedFile file;
  std::unique_ptr<ByteSink> sink;
  std::size_t offset = 0;
  std::string tail;  // The last bytes read.
  Stopwatch since_read;

  std::optional<std::size_t> read_from(const OpenFile& source) {
    const std::span<char> room = sink->room();
    const std::optional<std::size_t> count = source.read_after(tail, offset, room);
    if (count.value_or(0) == 0) return count;
    const std::string_view bytes(room.data(), *count);
    offset += bytes.size();
    tail += bytes.substr(bytes.size() - std::min(bytes.size(), kTailBytes));
    tail.erase(0, tail.size() - std::min(tail.size(), kTailBytes));
    since_read = {};
    // A writer that keeps its place in a file that was emptied leaves zeros before it.
    const std::size_t zeros = std::min(bytes.find_first_not_of('\0'), bytes.size());
    std::memmove(room.data(), room.data() + zeros, bytes.size() - zeros);
    sink->take(bytes.size() - zeros);
    return count;
  }

  bool read_rest_from_copy(const std::filesystem::path& path) {
    bool found = false;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(path.parent_path(), ignored)) {
      if (!entry.path().filename().string().starts_with(path.stem().string())) continue;
      const OpenFile copy(entry.path());
      if (!copy.is_regular() || copy.is(*file)) continue;
      std::optional<std::size_t> count = read_from(copy);
      found = found || count;
      while (count.value_or(0) > 0) count = read_from(copy);
    }
    return found;
  }

  /// Returns whether there may be more to read at once.
  bool advance(const std::filesystem::path& path) {
    if (const std::optional<std::size_t> count = read_from(*file)) return *count > 0;
    // With the copy, a line that the rotation cut in two comes whole.
    if (!read_rest_from_copy(path)) sink->finish();
    sink->restart();
    offset = 0;
    tail.clear();
    return true;
  }
};

}  // namespace

void follow_log(const std::string& path,
                const std::function<std::unique_ptr<ByteSink>()>& make_sink,
                const std::function<bool()>& should_stop) {
  const auto first = std::make_shared<const OpenFile>(path);
  if (!first->is_open()) throw Error("cannot read {}: {}", printable(path), std::strerror(errno));
  char start[2] = {};
  if (first->is_regular()) first->read_after("", 0, start);
  if (!first->is_regular() || std::string_view(start, 2) == "\x1f\x8b") {
    throw UsageError("--follow needs a plain text file, and {} is not one", printable(path));
  }
  const std::filesystem::path whole_path = std::filesystem::absolute(path);
  std::list<FollowedFile> files;  // The oldest first.
  files.push_back({first, make_sink()});
  Watcher watcher(path, first);

  while (!should_stop()) {
    for (SharedFile& found : watcher.take_found()) {
      if (std::ranges::any_of(files, [&](auto& known) { return known.file->is(*found); })) continue;
      files.push_back({std::move(found), make_sink()});
    }
    if (std::ranges::any_of(files, [&](auto& file) { return file.advance(whole_path); })) continue;
    const bool succeeded = files.size() > 1 && files.back().offset > 0;
    if (files.size() > kMostOpenFiles ||
        (succeeded && files.front().since_read.seconds() > kGraceSeconds)) {
      files.front().sink->finish();
      files.pop_front();
    } else {
      std::this_thread::sleep_for(kPause);
    }
  }
  files.pop_back();  // Its last line may be only half written.
  for (FollowedFile& file : files) file.sink->finish();
}

}  // namespace schuss::detect
