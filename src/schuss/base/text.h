// Small conversions between text and values, for options, messages and names.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace schuss {

/// Without white space at either end.
std::string_view trim(std::string_view text);
/// With ASCII letters in lower case.
std::string lower_case(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);

/// The finite number that is the whole of `text`, if it is one.
std::optional<double> to_number(std::string_view text);
std::optional<std::uint64_t> to_unsigned(std::string_view text);

/// The characters in UTF-8 text.
std::size_t character_count(std::string_view text);

/// 1234567 as "1,234,567".
std::string with_commas(std::uint64_t number);
/// Users' text made safe to show on a terminal: control characters become escapes.
std::string printable(std::string_view text);
/// As one word of a POSIX shell's command, quoted if it needs to be.
std::string shell_word(std::string_view text);
/// A value for a message: printable, in quotes, and cut short if it is long.
std::string quote(std::string_view text);

}  // namespace schuss
