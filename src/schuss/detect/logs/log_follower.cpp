#include "schuss/detect/logs/log_follower.h"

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
#include "schuss/detect/logs/bookmark.h"
#include "schuss/io/file/atomic_file.h"

namespace schuss::detect {
namespace {

constexpr std::chrono::milliseconds kPause{5};
constexpr std::size_t kTailBytes = 4096;
// A renamed file is closed when it has been still for this long, or when so many follow it.
constexpr double kGraceSeconds = 10;
constexpr std::size_t kMostOpenFiles = 32;
constexpr double kBookmarkSeconds = 1;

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

  bool has(const Mark& mark) const {
    if (mark.offset > static_cast<std::uint64_t>(status_.st_size)) return false;
    std::string tail(std::min<std::size_t>(mark.offset, kTailBytes), '\0');
    return read_after("", mark.offset - tail.size(), tail) == tail.size() &&
           Mark::after(tail, mark.offset) == mark;
  }

 private:
  int descriptor_;
  struct stat status_ {};
};

using SharedFile = std::shared_ptr<const OpenFile>;

// Where a rotation may have put the log: in the same folder, under a name that starts alike.
std::vector<std::filesystem::path> paths_like(const std::filesystem::path& path) {
  std::vector<std::filesystem::path> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(path.parent_path(), ignored)) {
    if (entry.path().filename().string().starts_with(path.stem().string())) found.push_back(entry);
  }
  return found;
}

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
  Mark old = {};  // How far an earlier run has read.

  std::optional<std::size_t> read_from(const OpenFile& source) {
    const bool is_old = offset < old.offset;
    std::span<char> room = sink->room();
    if (is_old) room = room.first(std::min<std::size_t>(room.size(), old.offset - offset));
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
    is_old ? sink->replay(bytes.size() - zeros) : sink->take(bytes.size() - zeros);
    return count;
  }

  bool read_rest_from_copy(const std::filesystem::path& path) {
    bool found = false;
    for (const std::filesystem::path& other : paths_like(path)) {
      const OpenFile copy(other);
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
    old = {};
    tail.clear();
    return true;
  }
};

SharedFile open_log(const std::string& path) {
  auto file = std::make_shared<const OpenFile>(path);
  if (!file->is_open()) throw Error("cannot read {}: {}", printable(path), std::strerror(errno));
  char start[2] = {};
  if (file->is_regular()) file->read_after("", 0, start);
  if (!file->is_regular() || std::string_view(start, 2) == "\x1f\x8b") {
    throw UsageError("--follow needs a plain text file, and {} is not one", printable(path));
  }
  return file;
}

class Follower {
 public:
  explicit Follower(const FollowedLog& log)
      : log_(log), path_(std::filesystem::absolute(log.path)) {
    files_.push_back({open_log(log.path), log.make_sink()});
    if (!log.bookmark) return;
    saved_ = read_bookmark(*log.bookmark);
    check_writable(*log.bookmark);
    for (const Mark& mark : saved_) resume_at(mark);
  }

  void run() {
    Watcher watcher(log_.path, files_.back().file);
    while (!log_.should_stop()) {
      for (SharedFile& found : watcher.take_found()) {
        if (!is_known(*found)) files_.push_back({std::move(found), log_.make_sink()});
      }
      if (since_saved_.seconds() > kBookmarkSeconds) save();
      if (std::ranges::any_of(files_, [&](auto& file) { return file.advance(path_); })) continue;
      if (!close_oldest()) std::this_thread::sleep_for(kPause);
    }
    if (log_.bookmark) return save();
    files_.pop_back();  // Its last line may be only half written.
    for (FollowedFile& file : files_) file.sink->finish();
  }

 private:
  bool is_known(const OpenFile& other) const {
    return std::ranges::any_of(files_, [&](auto& known) { return known.file->is(other); });
  }

  // A file is read again up to its mark, which restores its header, lines and hosts' counts.
  void resume_at(const Mark& mark) {
    if (files_.back().file->has(mark)) {
      files_.back().old = mark;
      return;
    }
    for (const std::filesystem::path& other : paths_like(path_)) {
      auto file = std::make_shared<const OpenFile>(other);
      if (!file->is_regular() || is_known(*file) || !file->has(mark)) continue;
      files_.insert(std::prev(files_.end()),
                    {.file = std::move(file), .sink = log_.make_sink(), .old = mark});
      return log_.on_notice(
          fmt::format("going on in {}, and then in {}; any log between the two is not scored",
                      printable(other.filename().string()), printable(log_.path)));
    }
    log_.on_notice(fmt::format(
        "the log in which the last run stopped is gone, so flows from then until the start of {} "
        "are not scored",
        printable(log_.path)));
  }

  bool close_oldest() {
    const bool succeeded = files_.size() > 1 && files_.back().offset > 0;
    const bool is_over = succeeded && files_.front().since_read.seconds() > kGraceSeconds;
    if (!is_over && files_.size() <= kMostOpenFiles) return false;
    files_.front().sink->finish();
    files_.pop_front();
    return true;
  }

  void save() {
    since_saved_ = {};
    std::vector<Mark> marks;
    for (const FollowedFile& file : files_) {
      if (file.offset < file.old.offset) {
        marks.push_back(file.old);
      } else if (file.offset > 0) {
        marks.push_back(Mark::after(file.tail, file.offset));
      }
    }
    if (!log_.bookmark || marks == saved_) return;
    write_bookmark(*log_.bookmark, marks);
    saved_ = std::move(marks);
  }

  const FollowedLog& log_;
  std::filesystem::path path_;
  std::list<FollowedFile> files_;  // The oldest first.
  std::vector<Mark> saved_;
  Stopwatch since_saved_;
};

}  // namespace

void follow_log(const FollowedLog& log) { Follower(log).run(); }

}  // namespace schuss::detect
