#include "outputs.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <optional>

#include "console.h"
#include "ranks.h"
#include "schuss/base/text.h"
#include "schuss/io/array/idx.h"
#include "schuss/io/file/atomic_file.h"
#include "schuss/io/image/picture.h"

namespace schuss::cli {
namespace {

namespace fs = std::filesystem;

// Neither file need exist yet.
bool is_same_file(const std::string& input, const fs::path& output) {
  std::error_code ignored;  // A path that cannot be resolved is reported when it is opened.
  const fs::path path = input == "-" ? "/dev/stdin" : input;
  if (fs::exists(output, ignored)) {
    return fs::is_regular_file(output, ignored) && fs::equivalent(path, output, ignored);
  }
  return fs::weakly_canonical(fs::absolute(path), ignored) ==
         fs::weakly_canonical(fs::absolute(output));
}

// These are read without being named: from a folder, a named data set, or beside their images. No
// command writes one.
bool is_picture_or_idx(const fs::path& path) try {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return false;
  Input file(fs::absolute(path));
  const std::string_view start = file.peek(8);
  return is_picture(start) || is_idx(start);
} catch (const Error&) {
  return false;
}

std::optional<std::string> write_in_temporary_folder(std::string_view contents) {
  std::error_code no_folder;
  std::string path = fs::temp_directory_path(no_folder) / "schuss-model-XXXXXX";
  if (no_folder || close(mkstemp(path.data())) != 0) return std::nullopt;
  try {
    write_file(path, contents);
    return path;
  } catch (const Error&) {
    unlink(path.c_str());
    return std::nullopt;
  }
}

}  // namespace

void check_output(const std::string& output, const std::vector<std::string>& inputs) {
  if (output.empty()) throw UsageError("the name of a file to write is empty");
  for (const std::string& input : inputs) {
    if (!input.empty() && is_same_file(input, output)) {
      throw UsageError("{} is needed for something else in this command; write to another file",
                       printable(output));
    }
  }
  if (is_picture_or_idx(output)) {
    throw UsageError("{} is a picture or an IDX file; write to another file", printable(output));
  }
  if (ranks().is_first()) check_writable(output);
}

std::string unused_path(const std::string& stem, const std::string& extension) {
  std::string path = stem + extension;
  for (int number = 2; fs::exists(path); ++number)
    path = fmt::format("{}-{}{}", stem, number, extension);
  return path;
}

void deliver(std::initializer_list<std::function<void()>> steps) {
  const GentleStop until_all_are_taken;
  std::vector<std::string> failures;
  bool output_is_closed = false;
  for (const auto& step : steps) {
    try {
      step();
    } catch (const ClosedOutput&) {
      output_is_closed = true;
    } catch (const std::bad_alloc&) {
      failures.emplace_back("out of memory");
    } catch (const std::exception& error) {
      failures.emplace_back(error.what());
    }
  }
  if (!failures.empty()) throw Error("{}", join(failures, "; "));
  if (output_is_closed) throw ClosedOutput();
}

void write_or_rescue(const std::string& path, std::string_view model) try {
  write_file(path, model);
} catch (const Error& error) {
  const std::optional<std::string> rescued = write_in_temporary_folder(model);
  if (!rescued) throw;
  throw Error("{}; the model is in {} instead", error.what(), printable(*rescued));
}

}  // namespace schuss::cli
