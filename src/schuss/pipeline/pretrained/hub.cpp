#include "schuss/pipeline/pretrained/hub.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "schuss/base/error.h"
#include "schuss/base/fingerprint.h"
#include "schuss/base/text.h"
#include "schuss/io/file/atomic_file.h"
#include "schuss/io/file/download.h"

namespace schuss {
namespace {

struct Published {
  std::string_view name;
  std::size_t bytes;
  std::string_view sha256;
  // Of its tensors. It shows damage to the cached file in a twentieth of the time.
  std::string_view fingerprint;

  std::string release() const { return fmt::format("{}.a1_in1k", name); }
};

// Wightman, Touvron and Jegou's weights for ImageNet, under the Apache licence 2.0.
constexpr std::array<Published, 3> kPublished = {{
    {"resnet18", 46'807'446, "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
     "d810c0308bf97147"},
    {"resnet34", 87'278'522, "829a220f9529d2b1ffdc8719d3273463001e0daf411eaf1916865d9db62c0ed2",
     "47b54ed79718af2e"},
    {"resnet50", 102'469'840, "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
     "4c6db13bd6b4c248"},
}};

constexpr std::string_view kWithoutTheHub =
    "try again, set HF_ENDPOINT to a mirror, or fetch it elsewhere and give --pretrained the file";

// The hub's client still heeds some variables' former names.
std::string environment_value(const char* name, const char* former_name = nullptr) {
  const char* value = std::getenv(name);
  std::string text(trim(value != nullptr ? value : ""));
  return text.empty() && former_name != nullptr ? environment_value(former_name) : text;
}

// A shell leaves the ~ as it is in quotes, and so does a .env file or a Dockerfile.
std::string with_home(const std::string& path) {
  return path == "~" || path.starts_with("~/") ? environment_value("HOME") + path.substr(1) : path;
}

std::string address_of(const Published& network) {
  std::string hub = environment_value("HF_ENDPOINT");
  while (hub.ends_with('/')) hub.pop_back();
  return fmt::format("{}/timm/{}/resolve/main/model.safetensors",
                     hub.empty() ? "https://huggingface.co" : hub, network.release());
}

bool is_offline() {
  const std::string value = lower_case(environment_value("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

// Where huggingface_hub, and so timm, keeps its download. It names a file by its SHA-256.
std::filesystem::path path_in_hubs_cache(const Published& network) {
  std::filesystem::path cache =
      with_home(environment_value("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"));
  if (cache.empty()) {
    std::filesystem::path home = with_home(environment_value("HF_HOME"));
    if (home.empty()) home = cache_folder().value_or("").parent_path() / "huggingface";
    cache = home / "hub";
  }
  return cache / ("models--timm--" + network.release()) / "blobs" / network.sha256;
}

std::optional<Safetensors> open_if_sound(const std::filesystem::path& path,
                                         const Published& network) try {
  Safetensors file(path);
  Fingerprint sum;
  for (const StoredTensor& tensor : file.tensors()) {
    sum.add(tensor.name);
    sum.add(tensor.bytes);
  }
  if (sum.hex() != network.fingerprint) return std::nullopt;
  return file;
} catch (const Error&) {
  return std::nullopt;  // It is absent or damaged.
}

std::string checked_download(const Published& network,
                             const std::function<void(const std::string&)>& tell) {
  const std::string url = address_of(network);
  if (is_offline()) {
    throw Error(
        "{} is not in the cache, and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE forbids downloading {}",
        network.name, printable(url));
  }
  tell(
      fmt::format("downloading {} ({} MB)", printable(url), (network.bytes + 500'000) / 1'000'000));
  std::string bytes = download(url, 2 * network.bytes, kWithoutTheHub);
  if (sha256_of_bytes(bytes) != network.sha256)
    throw Error("{} does not match its checksum; {}", printable(url), kWithoutTheHub);
  return bytes;
}

// A cache that cannot be written costs a download each time, but does not stop the work.
Safetensors fetch(const Published& network, const std::function<void(const std::string&)>& tell) {
  std::filesystem::path path;
  if (const auto cache = cache_folder()) {
    path = *cache / "pretrained" / (network.release() + ".safetensors");
    if (std::optional<Safetensors> file = open_if_sound(path, network)) return *std::move(file);
  }
  if (auto file = open_if_sound(path_in_hubs_cache(network), network)) return *std::move(file);
  const std::string bytes = checked_download(network, tell);
  try {
    if (path.empty()) throw Error("there is no cache folder; set HOME or XDG_CACHE_HOME");
    std::error_code ignored;  // Writing will give the reason.
    create_directories(path.parent_path(), ignored);
    write_file(path, bytes);
  } catch (const Error& error) {
    tell(fmt::format("the download is not kept: {}", error.what()));
  }
  return {std::string(network.name), bytes};
}

}  // namespace

std::vector<std::string> published_networks() {
  std::vector<std::string> names;
  names.reserve(kPublished.size());
  for (const Published& network : kPublished) names.emplace_back(network.name);
  return names;
}

Pretrained open_pretrained(const std::string& name,
                           const std::function<void(const std::string&)>& on_notice) {
  const std::string written = lower_case(name);
  for (const Published& network : kPublished) {
    if (written == network.name || written == network.release() ||
        written == "timm/" + network.release()) {
      return {fetch(
          network, on_notice ? on_notice : [](const std::string& /*notice*/) {})};
    }
  }
  std::error_code error;  // Opening it will give the reason.
  if (!std::filesystem::exists(name, error) && !error) {
    throw Error("--pretrained {} is neither a file nor a known network; those are {}",
                printable(name), join(published_networks(), ", "));
  }
  std::filesystem::path path = name;
  if (is_directory(path, error)) path /= "model.safetensors";
  return {Safetensors(path), TimmConfig::beside(path)};
}

}  // namespace schuss
