#include "schuss/detect/logs/bookmark.h"

#include <xxhash.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "schuss/base/error.h"
#include "schuss/base/json.h"
#include "schuss/base/text.h"
#include "schuss/io/file/atomic_file.h"
#include "schuss/io/file/input.h"

namespace schuss::detect {

constexpr const char* kBookmarkKey = "schuss.bookmark";
constexpr std::size_t kMostBookmarkBytes = 1 << 16;

Mark Mark::after(std::string_view tail, std::uint64_t offset) {
  return {offset, XXH3_64bits(tail.data(), tail.size())};
}

std::vector<Mark> read_bookmark(const std::string& path) {
  std::error_code ignored;  // Writing it will say what is wrong.
  if (!std::filesystem::exists(path, ignored)) return {};
  Input input(std::filesystem::absolute(path));
  const std::string_view text = input.peek(kMostBookmarkBytes);
  const auto refusal = [&] {
    return Error("{} is not a bookmark; give --bookmark a file of its own", printable(path));
  };
  std::vector<Mark> marks;
  try {
    const Json json = parse_json(text);
    for (const Json& mark : json.at(kBookmarkKey)) {
      marks.push_back({mark.at("offset"), mark.at("hash")});
    }
  } catch (const Json::exception&) {
    throw refusal();
  } catch (const Error&) {
    throw refusal();
  }
  return marks;
}

void write_bookmark(const std::string& path, std::span<const Mark> marks) {
  Json json = {{kBookmarkKey, Json::array()}};
  for (const auto& [offset, hash] : marks) {
    json[kBookmarkKey].push_back({{"offset", offset}, {"hash", hash}});
  }
  write_file(path, to_text(json) + "\n");
}

}  // namespace schuss::detect
