#include "schuss/io/input.h"

#include <fcntl.h>
#include <isa-l/igzip_lib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <vector>

#include "schuss/base/error.h"
#include "schuss/base/text.h"

namespace schuss {

class Input::File {
 public:
  File(const std::string& path, const std::string& name)
      : name_(name),
        descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail();
    struct stat status {};
    if (path != "-" && fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) {
      size_ = status.st_size;
    }
  }
  ~File() { close(descriptor_); }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  int descriptor() const { return descriptor_; }
  std::optional<std::size_t> size() const { return size_; }

  std::size_t read(std::span<std::byte> out) {
    std::size_t filled = 0;
    while (filled < out.size()) {
      const ssize_t count = ::read(descriptor_, out.data() + filled, out.size() - filled);
      if (count == 0) break;
      if (count < 0 && errno != EINTR) fail();
      if (count > 0) filled += count;
    }
    return filled;
  }

 private:
  [[noreturn]] void fail() const { throw Error("cannot read {}: {}", name_, std::strerror(errno)); }

  const std::string& name_;
  int descriptor_;
  std::optional<std::size_t> size_;
};

// Reads gzip members one after another, as `cat a.gz b.gz` makes them.
class Input::Inflater {
 public:
  Inflater(File& file, const std::string& name, std::string_view start) : file_(file), name_(name) {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
    std::copy(start.begin(), start.end(), packed_.begin());
    refill(start.size());
  }

  std::size_t read(std::span<std::byte> out) {
    std::size_t filled = 0;
    while (filled < out.size()) {
      if (state_.avail_in == 0) refill(0);
      const bool starved = state_.avail_in == 0;
      if (state_.block_state == ISAL_BLOCK_FINISH) {
        if (starved) break;
        isal_inflate_reset(&state_);
      }
      const std::size_t room = std::min<std::size_t>(out.size() - filled, 1U << 30);
      state_.next_out = reinterpret_cast<std::uint8_t*>(out.data() + filled);
      state_.avail_out = static_cast<std::uint32_t>(room);
      if (isal_inflate(&state_) != ISAL_DECOMP_OK)
        throw Error("{}: the gzip data is damaged", name_);
      if (starved && state_.avail_out == room && state_.block_state != ISAL_BLOCK_FINISH) {
        throw Error("{}: the gzip data ends early; the file is truncated", name_);
      }
      filled += room - state_.avail_out;
    }
    return filled;
  }

 private:
  void refill(std::size_t kept) {
    const std::size_t count = file_.read(std::as_writable_bytes(std::span(packed_).subspan(kept)));
    state_.next_in = packed_.data();
    state_.avail_in = static_cast<std::uint32_t>(kept + count);
  }

  File& file_;
  const std::string& name_;
  std::vector<std::uint8_t> packed_ = std::vector<std::uint8_t>(std::size_t{1} << 18);
  inflate_state state_{};
};

Input::Input(const std::string& path)
    : name_(path == "-" ? "standard input" : printable(path)),
      file_(std::make_unique<File>(path, name_)) {
  if (peek(3) == "\x1f\x8b\x08") {
    inflater_ = std::make_unique<Inflater>(*file_, name_, peeked_);
    peeked_.clear();
  }
}

Input::~Input() = default;

std::size_t Input::read(std::span<std::byte> out) {
  const std::size_t held = peeked_.copy(reinterpret_cast<char*>(out.data()), out.size());
  peeked_.erase(0, held);
  return held + read_source(out.subspan(held));
}

std::string_view Input::peek(std::size_t count) {
  if (const std::size_t held = peeked_.size(); held < count) {
    peeked_.resize(count);
    peeked_.resize(held + read_source(std::as_writable_bytes(std::span(peeked_).subspan(held))));
  }
  return std::string_view(peeked_).substr(0, count);
}

std::optional<std::size_t> Input::size_bound() const {
  constexpr std::size_t kBestDeflateRatio = 1032;
  if (!file_->size()) return std::nullopt;
  return *file_->size() * (inflater_ ? kBestDeflateRatio : 1);
}

std::optional<int> Input::seekable_descriptor() const {
  if (inflater_ || !file_->size()) return std::nullopt;
  return file_->descriptor();
}

std::size_t Input::read_source(std::span<std::byte> out) {
  return inflater_ ? inflater_->read(out) : file_->read(out);
}

}  // namespace schuss
