#include "schuss/io/array/idx.h"

#include <algorithm>
#include <limits>
#include <map>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/io/array/array_pieces.h"

namespace schuss {
namespace {

namespace fs = std::filesystem;

std::optional<NumberType> idx_type(char code) {
  static const std::map<char, NumberType> types = {
      {0x08, {NumberType::kUnsigned, 1, true}}, {0x09, {NumberType::kSigned, 1, true}},
      {0x0b, {NumberType::kSigned, 2, true}},   {0x0c, {NumberType::kSigned, 4, true}},
      {0x0d, {NumberType::kFloat, 4, true}},    {0x0e, {NumberType::kFloat, 8, true}}};
  const auto found = types.find(code);
  return found != types.end() ? std::optional(found->second) : std::nullopt;
}

// The one IDX file in `folder` whose name passes `matches`, in lower case. Where a file is there
// both packed and unpacked, the unpacked one reads faster.
template <class Matches>
std::optional<fs::path> find_idx_file(const fs::path& folder, const Matches& matches) {
  std::map<std::string, fs::path> found;
  std::error_code ignored;  // A folder that cannot be listed has no such file.
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    const std::string name = lower_case(entry.path().filename().string());
    if (name.starts_with('.') || name.find("idx") == std::string::npos || !matches(name)) continue;
    // Leaves out strays such as notes and checksums, but not a damaged file under the usual name.
    const bool usual = name.ends_with("ubyte") || name.ends_with(".gz");
    if (!entry.is_regular_file() || !(usual || is_idx(Input(entry.path()).peek(4)))) continue;
    const bool packed = name.ends_with(".gz");
    std::string key = name.substr(0, name.size() - (packed ? 3 : 0));
    std::replace(key.begin(), key.end(), '.', '-');
    if (!packed || !found.contains(key)) found[key] = entry.path();
  }
  if (found.size() > 1) {
    throw Error("both {} and {} could be meant; keep one set of IDX files in a folder",
                printable(found.begin()->second.string()),
                printable(found.rbegin()->second.string()));
  }
  return found.empty() ? std::nullopt : std::optional(found.begin()->second);
}

std::optional<fs::path> labels_beside(const fs::path& images) {
  const std::string name = lower_case(images.filename().string());
  const std::size_t place = name.rfind("images");
  if (place == std::string::npos) return std::nullopt;
  const std::string start = name.substr(0, place) + "labels";
  return find_idx_file(images.parent_path(),
                       [&](const std::string& other) { return other.starts_with(start); });
}

}  // namespace

bool is_idx(std::string_view start) {
  return start.size() >= 4 && start[0] == 0 && start[1] == 0 && idx_type(start[2]) && start[3] != 0;
}

StoredArray read_idx_header(Input& input) {
  const std::string start(input.peek(4));
  if (!is_idx(start)) throw Error("{} is not an IDX file", input.name());
  std::vector<double> words(1 + static_cast<unsigned char>(start[3]));
  std::vector<std::byte> header(4 * words.size());
  if (input.read(header) < header.size())
    throw Error("{} is truncated within its header", input.name());
  convert_numbers<double>({NumberType::kUnsigned, 4, true}, header.data(), words);
  return {.name = input.name(),
          .type = *idx_type(start[2]),
          .shape = {words.begin() + 1, words.end()},
          .size_bound = input.size_bound().value_or(std::numeric_limits<std::size_t>::max()),
          .read = [&input](std::span<std::byte> out) { return input.read(out); },
          .read_at = input.rest_at_random()};
}

Dataset read_idx(Input& input, const fs::path& path, Pieces* pieces) {
  const auto read = [&, array = read_idx_header(input)] {
    return read_array_pieces(array, pieces);
  };
  const std::optional<fs::path> found = labels_beside(path);
  if (!found) return read();
  Input labels(*found);
  return read_with_labels(read, read_idx_header(labels), pieces);
}

IdxFolder find_idx_files(const fs::path& folder) {
  const auto images_of = [&](std::initializer_list<std::string_view> parts) {
    return find_idx_file(folder, [&](const std::string& name) {
      return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) {
        return name.find(fmt::format("{}-images", part)) != std::string::npos;
      });
    });
  };
  return {images_of({"train"}), images_of({"t10k", "test"})};
}

}  // namespace schuss
