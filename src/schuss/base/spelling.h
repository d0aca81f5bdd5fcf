#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace schuss {

/// The one of `names` that a user probably meant by `word`: a slip of the keys, its first letters,
/// or what other tools call the same option.
std::optional<std::string> meant_by(std::string_view word, std::span<const std::string> names);

}  // namespace schuss
