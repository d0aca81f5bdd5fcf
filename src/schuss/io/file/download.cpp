#include "schuss/io/file/download.h"

// CURLOPT_PROTOCOLS is deprecated, but a libcurl before 7.85 does not know its successor.
#define CURL_DISABLE_DEPRECATION
#include <curl/curl.h>
#include <sha2.h>

#include <cstdlib>
#include <memory>
#include <vector>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/io/file/input.h"
#include "schuss/io/file/shared_library.h"

namespace schuss {
namespace {

// libcurl brings thirty more libraries with it, which would slow the start of every command.
template <class Function>
Function* curl_function(const char* name) {
  static const SharedLibrary library("libcurl.so.4", "downloading", "libcurl4");
  return library.function<Function>(name);
}

struct Body {
  std::string bytes;
  std::size_t most_bytes;
};

std::size_t append_to_body(const char* data, std::size_t /*one*/, std::size_t count,
                           void* context) {
  Body& body = *static_cast<Body*>(context);
  body.bytes.append(data, count);
  return body.bytes.size() <= body.most_bytes ? count : 0;
}

}  // namespace

std::string download(const std::string& url, std::size_t most_bytes, std::string_view advice) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(
      curl_function<decltype(curl_easy_init)>("curl_easy_init")(),
      curl_function<decltype(curl_easy_cleanup)>("curl_easy_cleanup"));
  const auto set = curl_function<decltype(curl_easy_setopt)>("curl_easy_setopt");
  Body body = {"", most_bytes};
  char reason[CURL_ERROR_SIZE] = "";
  set(curl.get(), CURLOPT_URL, url.c_str());
  set(curl.get(), CURLOPT_PROTOCOLS, long{CURLPROTO_HTTP | CURLPROTO_HTTPS});
  set(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  set(curl.get(), CURLOPT_MAXREDIRS, 10L);
  set(curl.get(), CURLOPT_FAILONERROR, 1L);
  set(curl.get(), CURLOPT_CONNECTTIMEOUT, 30L);
  set(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);  // Gives up after 30 seconds without a byte.
  set(curl.get(), CURLOPT_LOW_SPEED_TIME, 30L);
  set(curl.get(), CURLOPT_ERRORBUFFER, reason);
  set(curl.get(), CURLOPT_WRITEFUNCTION, append_to_body);
  set(curl.get(), CURLOPT_WRITEDATA, &body);
  if (curl_function<decltype(curl_easy_perform)>("curl_easy_perform")(curl.get()) != CURLE_OK) {
    throw Error(
        "cannot download {}: {}; {}", printable(url),
        body.bytes.size() > most_bytes ? "it is far larger than expected" : printable(reason),
        advice);
  }
  return std::move(body.bytes);
}

// As the XDG Base Directory Specification says.
std::optional<std::filesystem::path> cache_folder() {
  using std::filesystem::path;
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && path(cache).is_absolute()) return path(cache) / "schuss";
  const char* home = std::getenv("HOME");
  if (home != nullptr) return path(home) / ".cache" / "schuss";
  return std::nullopt;
}

std::string sha256_of_bytes(std::string_view bytes) {
  char digest[SHA256_DIGEST_STRING_LENGTH];
  return SHA256Data(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), digest);
}

std::string sha256_of(const std::string& path) {
  Input input(path);
  SHA2_CTX context;
  SHA256Init(&context);
  std::vector<std::uint8_t> block(1 << 16);
  while (const std::size_t count = input.read(std::as_writable_bytes(std::span(block)))) {
    SHA256Update(&context, block.data(), count);
  }
  char digest[SHA256_DIGEST_STRING_LENGTH];
  return SHA256End(&context, digest);
}

}  // namespace schuss
