#include "schuss/io/file/input.h"

#include <fcntl.h>
#include <iconv.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <limits>
#include <utility>
#include <vector>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/io/file/zip.h"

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

  void confine_to(std::size_t offset, std::size_t size) {
    if (lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) fail();
    size_ = left_ = size;
  }

  std::size_t read(std::span<std::byte> out) {
    out = out.first(std::min(out.size(), left_));
    std::size_t filled = 0;
    while (filled < out.size()) {
      const ssize_t count = ::read(descriptor_, out.data() + filled, out.size() - filled);
      if (count == 0) break;
      if (count < 0 && errno != EINTR) fail();
      if (count > 0) filled += count;
    }
    left_ -= filled;
    return filled;
  }

  std::optional<std::size_t> read_ready(std::span<std::byte> out, int milliseconds) {
    std::size_t filled = 0;
    pollfd request = {descriptor_, POLLIN};
    while (filled < out.size() && poll(&request, 1, filled == 0 ? milliseconds : 0) > 0) {
      const ssize_t count = ::read(descriptor_, out.data() + filled, out.size() - filled);
      if (count == 0) return filled;
      if (count < 0 && errno != EINTR) fail();
      if (count > 0) filled += count;
    }
    return filled > 0 ? std::optional(filled) : std::nullopt;
  }

 private:
  [[noreturn]] void fail() const { throw Error("cannot read {}: {}", name_, std::strerror(errno)); }

  const std::string& name_;
  int descriptor_;
  std::optional<std::size_t> size_;
  std::size_t left_ = std::numeric_limits<std::size_t>::max();
};

// Reads gzip members one after another, as `cat a.gz b.gz` makes them. With no `start`, it reads
// the bare Deflate data that an archive holds.
class Input::Inflater {
 public:
  Inflater(File& file, const std::string& name, std::string_view start) : file_(file), name_(name) {
    isal_inflate_init(&state_);
    state_.crc_flag = start.empty() ? ISAL_DEFLATE : ISAL_GZIP;
    std::copy(start.begin(), start.end(), packed_.begin());
    refill(start.size());
  }

  std::size_t read(std::span<std::byte> out) {
    std::size_t filled = 0;
    while (filled < out.size()) {
      if (state_.avail_in == 0) refill(0);
      const bool starved = state_.avail_in == 0;
      if (state_.block_state == ISAL_BLOCK_FINISH) {
        if (starved || state_.crc_flag == ISAL_DEFLATE) break;
        isal_inflate_reset(&state_);
      }
      const std::size_t room = std::min<std::size_t>(out.size() - filled, 1U << 30);
      state_.next_out = reinterpret_cast<std::uint8_t*>(out.data() + filled);
      state_.avail_out = static_cast<std::uint32_t>(room);
      if (isal_inflate(&state_) != ISAL_DECOMP_OK)
        throw Error("{}: the {} data is damaged", name_, kind());
      if (starved && state_.avail_out == room && state_.block_state != ISAL_BLOCK_FINISH) {
        throw Error("{}: the {} data ends early; the file is truncated", name_, kind());
      }
      filled += room - state_.avail_out;
    }
    return filled;
  }

 private:
  const char* kind() const { return state_.crc_flag == ISAL_GZIP ? "gzip" : "packed"; }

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

class Input::Decoder {
 public:
  Decoder(Input& input, const std::string& encoding, std::string start)
      : input_(input),
        encoding_(encoding),
        converter_(iconv_open("UTF-8", encoding.c_str())),
        raw_(std::move(start)) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw UsageError("--encoding must be a name that `iconv -l` lists, not {}", quote(encoding));
    }
  }
  ~Decoder() { iconv_close(converter_); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  std::size_t read(std::span<std::byte> out) {
    while (decoded_.size() < out.size() && !ended_) convert_more();
    const std::size_t count = decoded_.copy(reinterpret_cast<char*>(out.data()), out.size());
    decoded_.erase(0, count);
    return count;
  }

  /// UTF-8 bytes for one byte of input, at most.
  static constexpr std::size_t kGrowth = 12;

 private:
  void convert_more() {
    constexpr std::size_t kChunk = std::size_t{1} << 14;
    const std::size_t held = raw_.size();
    raw_.resize(held + kChunk);
    raw_.resize(held + input_.read_unpacked(std::as_writable_bytes(std::span(raw_).subspan(held))));
    ended_ = raw_.size() < held + kChunk;

    char* from = raw_.data();
    std::size_t left = raw_.size();
    std::size_t room = kGrowth * left;
    decoded_.resize(decoded_.size() + room);
    char* const start = decoded_.data() + decoded_.size() - room;
    char* to = start;
    iconv(converter_, &from, &left, &to, &room);
    const bool cut_short = errno == EINVAL && !ended_;  // The rest of a character is yet to come.
    line_ += std::count(start, to, '\n');
    if (left > 0 && !cut_short) {
      throw Error("{}, line {}: the text is not valid {}", input_.name(), line_,
                  printable(encoding_));
    }
    decoded_.resize(decoded_.size() - room);
    raw_.erase(0, raw_.size() - left);
  }

  Input& input_;
  std::string encoding_;
  iconv_t converter_;
  std::string raw_;
  std::string decoded_;
  std::size_t line_ = 1;
  bool ended_ = false;
};

std::string original_path(const std::string& path) {
  constexpr std::string_view kEnding = ".copy.csv";
  if (!path.ends_with(kEnding)) return path;
  std::error_code error;
  const std::string link = path.substr(0, path.size() - kEnding.size()) + ".source";
  const std::filesystem::path original = std::filesystem::read_symlink(link, error);
  return error ? path : original.string();
}

Input::Input(const std::string& path)
    : path_(path),
      name_(path == "-" ? "standard input" : printable(original_path(path))),
      file_(std::make_unique<File>(path, name_)) {
  if (peek(1) == "\x1f" && peek(3) == "\x1f\x8b\x08") {
    inflater_ = std::make_unique<Inflater>(*file_, name_, peeked_);
    peeked_.clear();
  }
}

Input::Input(const std::string& path, const ZipEntry& entry)
    : path_(path),
      name_(printable(path + ":" + entry.name)),
      file_(std::make_unique<File>(path, name_)),
      expected_checksum_(entry.checksum) {
  file_->confine_to(entry.offset, entry.packed_size);
  if (entry.deflated) inflater_ = std::make_unique<Inflater>(*file_, name_, "");
}

Input::~Input() = default;

void Input::decode(const std::string& encoding) {
  decoder_ = std::make_unique<Decoder>(*this, encoding, std::exchange(peeked_, {}));
}

std::size_t Input::read(std::span<std::byte> out) {
  const std::size_t held = peeked_.copy(reinterpret_cast<char*>(out.data()), out.size());
  peeked_.erase(0, held);
  return held + read_source(out.subspan(held));
}

std::optional<std::size_t> Input::read_ready(std::span<std::byte> out, int milliseconds) {
  if (inflater_ || decoder_) return read(out);
  if (peeked_.empty()) return file_->read_ready(out, milliseconds);
  const std::size_t held = read(out.first(std::min(out.size(), peeked_.size())));
  return held + file_->read_ready(out.subspan(held), 0).value_or(0);
}

std::string_view Input::peek(std::size_t count) {
  if (const std::size_t held = peeked_.size(); held < count) {
    peeked_.resize(count);
    peeked_.resize(held + read_source(std::as_writable_bytes(std::span(peeked_).subspan(held))));
  }
  return std::string_view(peeked_).substr(0, count);
}

std::string_view Input::peek_ready(std::size_t count) {
  if (inflater_ || decoder_ || file_->size()) return peek(count);
  while (peeked_.size() < count && peeked_.find('\n') == std::string::npos) {
    const std::size_t held = peeked_.size();
    peeked_.resize(count);
    const auto more =
        file_->read_ready(std::as_writable_bytes(std::span(peeked_).subspan(held)), -1);
    peeked_.resize(held + more.value_or(0));
    if (more == 0U) break;
  }
  return std::string_view(peeked_).substr(0, count);
}

std::optional<std::size_t> Input::size_bound() const {
  constexpr std::size_t kBestDeflateRatio = 1032;
  if (!file_->size()) return std::nullopt;
  return *file_->size() * (inflater_ ? kBestDeflateRatio : 1) * (decoder_ ? Decoder::kGrowth : 1);
}

bool Input::is_seekable() const {
  return !inflater_ && !decoder_ && !expected_checksum_ && file_->size();
}

std::size_t Input::read_at(std::size_t offset, std::span<std::byte> out) const {
  std::size_t filled = 0;
  while (filled < out.size()) {
    const ssize_t count = pread(file_->descriptor(), &out[filled], out.size() - filled,
                                static_cast<off_t>(offset + filled));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw Error("cannot read {}: {}", name_, std::strerror(errno));
    if (count > 0) filled += count;
  }
  return filled;
}

Input::ReadAt Input::rest_at_random() const {
  if (!is_seekable()) return nullptr;
  const std::size_t start = lseek(file_->descriptor(), 0, SEEK_CUR) - peeked_.size();
  return [this, start](std::size_t offset, std::span<std::byte> out) {
    return read_at(start + offset, out);
  };
}

std::size_t Input::read_source(std::span<std::byte> out) {
  return decoder_ ? decoder_->read(out) : read_unpacked(out);
}

std::size_t Input::read_unpacked(std::span<std::byte> out) {
  const std::size_t count = inflater_ ? inflater_->read(out) : file_->read(out);
  if (!expected_checksum_) return count;
  checksum_ = crc32_gzip_refl(checksum_, reinterpret_cast<std::uint8_t*>(out.data()), count);
  if (count < out.size() && checksum_ != expected_checksum_) {
    throw Error("{} is damaged: its checksum is wrong", name_);
  }
  return count;
}

}  // namespace schuss
