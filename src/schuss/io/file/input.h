// Bytes from a file or standard input, unpacked if they are gzipped.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace schuss {

struct ZipEntry;

/// The file that the user named, where `path` is a converted copy of it, and otherwise `path`. The
/// Python package makes such copies of Parquet files and workbooks: beside NAME.copy.csv it leaves
/// NAME.source, a symbolic link to the original.
std::string original_path(const std::string& path);

class Input {
 public:
  /// "-" is standard input. Throws Error, with the name and the reason, as do the reads.
  explicit Input(const std::string& path);
  /// One file in the archive at `path`.
  Input(const std::string& path, const ZipEntry& entry);
  ~Input();
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  /// For messages.
  const std::string& name() const { return name_; }
  const std::string& path() const { return path_; }

  /// Converts all that is still to come from `encoding`, which iconv must know, to UTF-8.
  void decode(const std::string& encoding);

  /// Fills `out`, or as much of it as there is. Returns the number of bytes.
  std::size_t read(std::span<std::byte> out);

  /// For a pipe that is read as it fills: takes what has come, without waiting for more. Gives 0 at
  /// the end, and nothing if no byte comes within `milliseconds`. Packed or decoded input waits.
  std::optional<std::size_t> read_ready(std::span<std::byte> out, int milliseconds);

  /// The next `count` bytes, or fewer at the end, without taking them. Valid until the next call.
  std::string_view peek(std::size_t count);

  /// As `peek`, but it waits for no more than a line, unless the input is packed or decoded.
  std::string_view peek_ready(std::size_t count);

  /// No more than this many bytes can come in all. Exact for a plain file; unknown for a pipe.
  std::optional<std::size_t> size_bound() const;

  /// Whether it is a plain file that is read as it is.
  bool is_seekable() const;
  /// As `read`, but from an offset in a seekable file, and safe to call from several threads.
  std::size_t read_at(std::size_t offset, std::span<std::byte> out) const;

  using ReadAt = std::function<std::size_t(std::size_t, std::span<std::byte>)>;
  /// `read_at` with offsets from the next byte. Null if the file is not seekable.
  ReadAt rest_at_random() const;

 private:
  class File;
  class Inflater;
  class Decoder;

  std::size_t read_source(std::span<std::byte> out);
  std::size_t read_unpacked(std::span<std::byte> out);

  std::string path_;
  std::string name_;
  std::unique_ptr<File> file_;
  std::unique_ptr<Inflater> inflater_;
  std::unique_ptr<Decoder> decoder_;
  std::string peeked_;
  std::optional<std::uint32_t> expected_checksum_;
  std::uint32_t checksum_ = 0;
};

}  // namespace schuss
