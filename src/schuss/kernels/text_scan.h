// The inner loops of the text readers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace schuss::kernels {

/// find_marks and parse_decimals may read this many bytes on either side of their text and offsets,
/// and may write this many values past the end of their results.
inline constexpr std::size_t kTextMargin = 64;

/// Counts LF, CRLF and CR.
std::size_t count_line_ends(std::string_view text);

/// Writes the offset of each LF, CR and byte of `marks` to `places`, and returns their number.
std::size_t find_marks(std::string_view text, std::array<char, 3> marks, std::uint32_t* places);

/// Field i lies strictly between the offsets `before[i]` (which may be -1) and `after[i]`. If it is
/// a plain decimal such as -12.5, values[i] may be the double nearest to it. Otherwise it is NaN,
/// and the caller must take a closer look. Vector targets convert all those of up to 16 bytes, and
/// with fused multiply-add nearly all of up to 18 significant digits.
void parse_decimals(const char* text, const std::uint32_t* before,
                    std::span<const std::uint32_t> after, char point, double* values);

}  // namespace schuss::kernels
