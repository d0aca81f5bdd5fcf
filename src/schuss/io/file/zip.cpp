#include "schuss/io/file/zip.h"

#include <algorithm>
#include <cstring>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/io/file/input.h"

namespace schuss {
namespace {

// Each record starts with one of these.
constexpr std::string_view kFileMark = "PK\3\4";
constexpr std::string_view kEntryMark = "PK\1\2";
constexpr std::string_view kEndMark = "PK\5\6";
constexpr std::string_view kLongEndMark = "PK\6\6";
constexpr std::string_view kLocatorMark = "PK\6\7";

class ZipDirectory {
 public:
  explicit ZipDirectory(const std::string& path) : input_(path) {
    if (!input_.is_seekable()) {
      throw Error("{} is an archive, which must be a plain file: not piped, and not gzipped",
                  input_.name());
    }
    size_ = *input_.size_bound();
  }

  std::vector<ZipEntry> entries(std::string_view extension) const {
    constexpr std::size_t kFixedBytes = 46;
    const std::string directory = read_directory();
    std::vector<ZipEntry> found;
    for (std::string_view rest = directory; !rest.empty();) {
      require(rest.starts_with(kEntryMark));
      const std::string_view name = take(rest, kFixedBytes, number(rest, 28, 2));
      const std::string_view extras = take(rest, kFixedBytes + name.size(), number(rest, 30, 2));
      if (name.ends_with(extension)) found.push_back(entry(rest, name, extras));
      const std::size_t length = kFixedBytes + name.size() + extras.size() + number(rest, 32, 2);
      rest.remove_prefix(take(rest, 0, length).size());
    }
    return found;
  }

 private:
  void require(bool holds) const {
    if (!holds) throw Error("{} is a truncated or damaged archive", input_.name());
  }

  std::string_view take(std::string_view record, std::size_t offset, std::size_t bytes) const {
    require(offset + bytes <= record.size());
    return record.substr(offset, bytes);
  }

  std::uint64_t number(std::string_view record, std::size_t offset, std::size_t bytes) const {
    std::uint64_t value = 0;
    std::memcpy(&value, take(record, offset, bytes).data(), bytes);
    return value;
  }

  std::string read(std::uint64_t offset, std::uint64_t bytes, std::string_view mark = "") const {
    require(offset <= size_ && bytes <= size_ - offset);
    std::string record(bytes, '\0');
    require(input_.read_at(offset, std::as_writable_bytes(std::span(record))) == bytes &&
            record.starts_with(mark));
    return record;
  }

  std::string read_directory() const {
    constexpr std::size_t kLocatorBytes = 20;
    const std::size_t reach = std::min<std::size_t>(size_, 1 << 17);  // A comment may follow.
    const std::string tail = read(size_ - reach, reach);
    const std::size_t end = tail.rfind(kEndMark);
    require(end != std::string::npos);
    if (end >= kLocatorBytes && take(tail, end - kLocatorBytes, 4) == kLocatorMark) {
      const std::string long_end = read(number(tail, end - kLocatorBytes + 8, 8), 56, kLongEndMark);
      return read(number(long_end, 48, 8), number(long_end, 40, 8));
    }
    return read(number(tail, end + 16, 4), number(tail, end + 12, 4));
  }

  ZipEntry entry(std::string_view record, std::string_view name, std::string_view extras) const {
    constexpr std::size_t kLongFields = 1;
    constexpr std::size_t kDeflate = 8;
    const std::uint64_t method = number(record, 10, 2);
    if ((method != 0 && method != kDeflate) || number(record, 8, 2) % 2 == 1) {
      throw Error("{}: {} is encrypted, or packed by a method other than Deflate", input_.name(),
                  quote(name));
    }
    while (!extras.empty() && number(extras, 0, 2) != kLongFields) {
      extras.remove_prefix(take(extras, 0, 4 + number(extras, 2, 2)).size());
    }
    // Fields that overflow 32 bits follow each other in the extra record.
    std::size_t next_long = 4;
    const auto field = [&](std::size_t offset) {
      const std::uint64_t value = number(record, offset, 4);
      return value < 0xffffffff ? value : number(extras, (next_long += 8) - 8, 8);
    };
    field(24);  // The unpacked size.
    const std::uint64_t packed_size = field(20);
    const std::uint64_t start = field(42);
    const std::string header = read(start, 30, kFileMark);
    const std::uint64_t offset = start + 30 + number(header, 26, 2) + number(header, 28, 2);
    require(offset <= size_ && packed_size <= size_ - offset);
    return {std::string(name), offset, packed_size, method == kDeflate,
            static_cast<std::uint32_t>(number(record, 16, 4))};
  }

  Input input_;
  std::uint64_t size_ = 0;
};

}  // namespace

bool is_zip(std::string_view start) {
  return start.starts_with(kFileMark) || start.starts_with(kEndMark);
}

std::vector<ZipEntry> list_zip(const std::string& path, std::string_view extension) {
  return ZipDirectory(path).entries(extension);
}

}  // namespace schuss
