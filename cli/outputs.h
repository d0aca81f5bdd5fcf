// What a command writes: checked before the work, and delivered after it so that nothing finished
// is lost.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace schuss::cli {

/// Throws UsageError if writing `output` would replace data or one of `inputs`, under any name, and
/// Error if it cannot be written.
void check_output(const std::string& output, const std::vector<std::string>& inputs);

/// `stem`, or else the first of stem-2, stem-3, ... that does not exist, with `extension`.
std::string unused_path(const std::string& stem, const std::string& extension);

/// Takes every step, even if a signal comes or an earlier one fails. Then throws the failures as
/// one.
void deliver(std::initializer_list<std::function<void()>> steps);

/// Writes a model's file. If that fails, it tries the temporary folder, and the Error says where.
void write_or_rescue(const std::string& path, std::string_view model);

}  // namespace schuss::cli
