#include "schuss/io/catalogue.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/io/file/atomic_file.h"
#include "schuss/io/file/download.h"

namespace schuss {
namespace {

namespace fs = std::filesystem;

constexpr std::array kIdxFiles = {"train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz",
                                  "t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"};
constexpr std::size_t kMostDownloadBytes = 100 << 20;

struct DataSet {
  std::string_view name;
  std::string_view credit;
  std::string_view address;
  // Of the unpacked files, since mirrors pack them differently.
  std::array<std::string_view, kIdxFiles.size()> sha256;
};

constexpr DataSet kDataSets[] = {
    {"mnist",
     "MNIST is by LeCun, Cortes and Burges (CC BY-SA 3.0)",
     "https://ossci-datasets.s3.amazonaws.com/mnist",
     {"ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
      "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
      "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
      "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2"}},
    {"fashion-mnist",
     "Fashion-MNIST is by Zalando Research (MIT licence)",
     "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
     {"c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
      "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
      "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
      "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"}}};

const DataSet* data_set_named(std::string_view name) {
  for (const DataSet& set : kDataSets) {
    if (set.name == lower_case(name)) return &set;
  }
  return nullptr;
}

std::optional<fs::path> folder_for(const DataSet& set) {
  const std::optional<fs::path> cache = cache_folder();
  return cache ? std::optional(*cache / set.name) : std::nullopt;
}

bool has_checksum(const fs::path& file, std::string_view sha256) try {
  return sha256_of(file) == sha256;
} catch (const Error&) {
  return false;  // It is absent, or its gzip data is damaged.
}

}  // namespace

std::vector<std::string> data_set_names() {
  std::vector<std::string> names;
  for (const DataSet& set : kDataSets) names.emplace_back(set.name);
  return names;
}

std::optional<fs::path> find_data_set(const std::string& name) {
  const DataSet* set = data_set_named(name);
  if (set == nullptr) return std::nullopt;
  const fs::path packaged = fs::path("/usr/share/datasets") / set->name;
  for (const fs::path& folder : {folder_for(*set).value_or(packaged), packaged}) {
    const auto is_there = [&](const char* file) { return fs::exists(folder / file); };
    if (std::all_of(kIdxFiles.begin(), kIdxFiles.end(), is_there)) return folder;
  }
  throw Error("{0} is not on this machine yet; fetch it with: schuss data get {0}", set->name);
}

fs::path fetch_data_set(const std::string& name, const std::optional<std::string>& mirror,
                        const std::function<void(const std::string&)>& on_notice) {
  const DataSet* set = data_set_named(name);
  if (set == nullptr) {
    throw UsageError("there is no data set named {}; there are {}", quote(name),
                     join(data_set_names(), ", "));
  }
  const std::optional<fs::path> folder = folder_for(*set);
  if (!folder) throw Error("there is no cache folder; set HOME or XDG_CACHE_HOME");
  fs::create_directories(*folder);
  std::string address = mirror.value_or(std::string(set->address));
  if (!address.ends_with('/')) address += '/';

  for (std::size_t i = 0; i < kIdxFiles.size(); ++i) {
    const fs::path file = *folder / kIdxFiles[i];
    if (has_checksum(file, set->sha256[i])) continue;
    const std::string url = address + kIdxFiles[i];
    on_notice("downloading " + printable(url));
    const fs::path unchecked = *folder / fmt::format(".unchecked-{}", getpid());
    write_file(unchecked, download(url, kMostDownloadBytes, "try again, or another --mirror"));
    if (!has_checksum(unchecked, set->sha256[i])) {
      fs::remove(unchecked);
      throw Error("{} does not match its checksum; try again, or another --mirror", printable(url));
    }
    fs::rename(unchecked, file);
  }
  on_notice(std::string(set->credit));
  return *folder;
}

}  // namespace schuss
