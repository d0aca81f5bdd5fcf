#pragma once

#include <string>
#include <string_view>

#include "schuss/io/file/input.h"

namespace schuss {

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
