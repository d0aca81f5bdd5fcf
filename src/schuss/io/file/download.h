// The only code that touches the network.
#pragma once

#include <cstddef>
#include <string>

namespace schuss {

/// The body at an http or https address. Throws Error on failure, or past `most_bytes`.
std::string download(const std::string& url, std::size_t most_bytes);

/// Of the file's contents, unpacked if they are gzipped, in hexadecimal.
std::string sha256_of(const std::string& path);

}  // namespace schuss
