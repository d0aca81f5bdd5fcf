// Turns a file's chunks, which end anywhere, into blocks that end with a row.
#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/io/text/text_blocks.h"
#include "schuss/kernels/text_scan.h"

namespace schuss {

/// With what is parsed from it, a chunk stays in a core's second-level cache.
inline constexpr std::size_t kChunkBytes = std::size_t{1} << 17;

/// A chunk of the file, with room in front for the unfinished row of the chunk before.
struct TextBlock {
  std::vector<char> memory =
      std::vector<char>(kChunkBytes + kChunkBytes / 8 + 2 * kernels::kTextMargin);
  std::span<char> text;
  std::uint32_t ticket = 0;
  bool last = false;  // Of the range.
  bool is_too_long = false;
  std::exception_ptr fault;

  std::span<char> chunk() {
    return std::span(memory).last(kChunkBytes + kernels::kTextMargin).first(kChunkBytes);
  }

  void prepend(std::string_view start) {
    const std::size_t size = text.size();
    if (memory.size() < start.size() + kChunkBytes + 2 * kernels::kTextMargin) {
      memory.insert(memory.begin(), start.size(), '\0');
    }
    text = {chunk().data() - start.size(), start.size() + size};
    start.copy(text.data(), start.size());
  }

  void keep(std::size_t size) { text = {text.data(), size}; }
  std::string_view view() const { return {text.data(), text.size()}; }

  // A block that has failed skips its other steps, but must still pass each turnstile.
  template <class Step>
  void attempt(const Step& step) {
    try {
      if (!fault) step();
    } catch (...) {
      fault = std::current_exception();
    }
  }
};

class RowCutter {
 public:
  /// The format must outlive it.
  explicit RowCutter(const BlockFormat& format) : format_(format) {}

  /// Takes the next chunk. Leaves it with whole rows, and keeps the rest for the one after.
  void cut(TextBlock& block);
  /// The same for a chunk with which a row ends, whether or not its line does.
  void cut_last(TextBlock& block);

 private:
  void cut_long_row(TextBlock& block);
  void pass_over_row(TextBlock& block);

  const BlockFormat& format_;
  std::string unfinished_;
  std::size_t next_look_ = 0;
  bool skips_row_ = false;  // It is too long.
};

}  // namespace schuss
