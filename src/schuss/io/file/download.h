// The only code that touches the network.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace schuss {

/// The body at an http or https address. Throws Error on failure, or past `most_bytes`, with
/// `advice` at its end.
std::string download(const std::string& url, std::size_t most_bytes, std::string_view advice);

/// Where downloads are kept. It may not exist yet. None if the user has no home.
std::optional<std::filesystem::path> cache_folder();

/// Of the file's contents, unpacked if they are gzipped, in hexadecimal.
std::string sha256_of(const std::string& path);
std::string sha256_of_bytes(std::string_view bytes);

}  // namespace schuss
