#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "schuss/base/error.h"
#include "schuss/io/file/input.h"

namespace schuss {

/// Makes the input UTF-8, from `encoding` or else from UTF-16 if a byte order mark shows that.
void decode_text(Input& input, const std::optional<std::string>& encoding);

/// For a file whose zero bytes show that it is binary, or UTF-16 without a byte order mark.
Error not_text(const std::string& file);

/// The first lines of a file, from which its format is told. They stay in the input.
class TextSample {
 public:
  explicit TextSample(Input& input);
  /// Takes `lines` for the whole of a file.
  explicit TextSample(std::string_view lines);

  /// Whole lines, with the margins that kernels need, and without a byte order mark.
  std::string_view text() const;
  bool is_whole_file() const { return whole_file_; }
  /// Where text() starts in the file.
  std::size_t offset() const { return offset_; }

 private:
  std::string padded_;
  std::size_t offset_ = 0;
  bool whole_file_ = false;
};

}  // namespace schuss
