#include "schuss/io/array/numpy_data.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/io/array/array_pieces.h"
#include "schuss/io/array/npy.h"
#include "schuss/io/file/zip.h"

namespace schuss {
namespace {

namespace fs = std::filesystem;

// What a name such as X_train or test-labels says of its array.
struct ArrayName {
  enum Part { kTrain, kWhole, kValidation, kTest };
  enum Role { kOther, kFeatures, kLabels };

  Part part = kWhole;
  Role role = kOther;
  std::vector<std::string> rest;  // Its other words.

  explicit ArrayName(const fs::path& file) {
    static const std::vector<std::pair<std::string, Part>> parts = {
        {"training", kTrain},        {"train", kTrain},      {"testing", kTest},  {"test", kTest},
        {"validation", kValidation}, {"valid", kValidation}, {"val", kValidation}};
    static const std::map<std::string, Role> roles = {
        {"x", kFeatures},     {"images", kFeatures}, {"image", kFeatures},    {"imgs", kFeatures},
        {"input", kFeatures}, {"inputs", kFeatures}, {"features", kFeatures}, {"data", kFeatures},
        {"y", kLabels},       {"labels", kLabels},   {"label", kLabels},      {"targets", kLabels},
        {"target", kLabels}};
    std::string name = lower_case(file.stem().string());
    std::ranges::replace_if(
        name, [](char c) { return c == '-' || c == '.' || c == ' '; }, '_');
    for (const std::string& whole_word : split(name, '_')) {
      std::string word = whole_word;
      for (const auto& [text, named] : parts) {  // Also xtrain and trainX.
        const std::size_t place = whole_word.find(text);
        if (place == std::string::npos) continue;
        const std::string left = std::string(whole_word).erase(place, text.size());
        if (left.empty() || roles.contains(left)) std::tie(part, word) = std::pair(named, left);
      }
      const auto found = roles.find(word);
      if (found != roles.end()) role = std::max(role, found->second);
      if (found == roles.end() && !word.empty()) rest.push_back(word);
    }
  }
};

bool has_channels_last(const std::vector<std::size_t>& n, const ReadOptions& options,
                       const FileLayout* trained) {
  if (n.size() != 4) return false;
  if (options.channels) return options.channels == "last";
  if (trained != nullptr && trained->images) {
    const bool fits_first = Shape{n[1], n[2], n[3]} == trained->images->shape;
    const bool fits_last = Shape{n[3], n[1], n[2]} == trained->images->shape;
    if (fits_first != fits_last) return fits_last;
  }
  // Many channels are told from the sides by the sides' being equal.
  constexpr std::size_t kFewChannels = 4;
  if (std::min(n[1], n[3]) > kFewChannels && (n[1] == n[2]) != (n[2] == n[3])) return n[1] == n[2];
  return n[3] < n[1];
}

// One image may come without a dimension for the rows.
bool is_one_image(const std::vector<std::size_t>& n, Shape shape) {
  const auto [channels, height, width] = shape;
  if (channels == 1) return n == std::vector{height, width};
  return n == std::vector{channels, height, width} || n == std::vector{height, width, channels};
}

StoredArray numpy_features(Input& input, const ReadOptions& options, const FileLayout* trained) {
  StoredArray array = read_npy_header(input);
  if (trained != nullptr && trained->images && is_one_image(array.shape, trained->images->shape)) {
    array.shape.insert(array.shape.begin(), 1);
  }
  array.channels_last = has_channels_last(array.shape, options, trained);
  return array;
}

std::optional<fs::path> npy_labels_beside(const fs::path& path) {
  const ArrayName own(path);
  if (own.role != ArrayName::kFeatures) return std::nullopt;
  std::vector<fs::path> found;
  std::error_code ignored;  // A folder that cannot be listed has no such file.
  for (const auto& entry : fs::directory_iterator(path.parent_path() / ".", ignored)) {
    const ArrayName other(entry.path());
    if (entry.path().extension() == path.extension() && other.role == ArrayName::kLabels &&
        other.part == own.part && other.rest == own.rest &&
        !entry.path().filename().string().starts_with('.')) {
      found.push_back(path.parent_path() / entry.path().filename());
    }
  }
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

// The arrays of each part that an archive has.
std::map<ArrayName::Part, std::vector<ZipEntry>> npz_parts(const std::string& path) {
  std::map<ArrayName::Part, std::vector<ZipEntry>> parts;
  for (ZipEntry& entry : list_zip(path, ".npy")) {
    parts[ArrayName(entry.name).part].push_back(std::move(entry));
  }
  return parts;
}

// The one array with a role. Among several, the one whose name says nothing else.
const ZipEntry* npz_array(const std::vector<ZipEntry>& arrays, ArrayName::Role role) {
  std::vector<const ZipEntry*> found;
  for (const ZipEntry& entry : arrays) {
    if (ArrayName(entry.name).role == role) found.push_back(&entry);
  }
  if (found.size() > 1) {
    std::erase_if(found, [](const ZipEntry* one) { return !ArrayName(one->name).rest.empty(); });
  }
  return found.size() == 1 ? found.front() : nullptr;
}

// The features, and the labels if there are any. Unnamed, they come in that order.
std::pair<const ZipEntry*, const ZipEntry*> npz_pair(const std::vector<ZipEntry>& arrays,
                                                     const std::string& path) {
  std::vector<std::string> names;
  names.reserve(arrays.size());
  for (const ZipEntry& entry : arrays) names.push_back(fs::path(entry.name).stem());
  if (std::ranges::count(names, "indptr") > 0) {
    throw Error("{} is a SciPy sparse matrix; save it with sklearn.datasets.dump_svmlight_file",
                printable(path));
  }
  if (names == std::vector<std::string>{"arr_0", "arr_1"}) return {&arrays.front(), &arrays.back()};
  const ZipEntry* features = npz_array(arrays, ArrayName::kFeatures);
  const ZipEntry* labels = npz_array(arrays, ArrayName::kLabels);
  if (features == nullptr && arrays.size() == (labels != nullptr ? 2 : 1)) {
    features = labels == &arrays.front() ? &arrays.back() : &arrays.front();
  }
  if (features != nullptr) return {features, labels};
  throw Error(
      "{} has the arrays {}, and which holds the features is not clear; name them x and y, or "
      "x_train, y_train, x_test and y_test",
      printable(path), quote(join(names, ", ")));
}

}  // namespace

Dataset read_npy(Input& input, const std::string& path, const ReadOptions& options,
                 const FileLayout* trained, Pieces* pieces) {
  const StoredArray features = numpy_features(input, options, trained);
  const auto read = [&] { return read_array_pieces(features, pieces); };
  const auto beside = options.labels ? std::nullopt : npy_labels_beside(path);
  if (!beside || features.shape.empty()) return read();
  Input labels(*beside);
  const StoredArray array = read_npy_header(labels);
  // A model can predict without them, so a file that belongs to other rows is no obstacle.
  if (trained != nullptr && (array.shape.empty() || array.shape[0] != features.shape[0]))
    return read();
  Dataset data = read_with_labels(read, array, pieces);
  data.notices.push_back(fmt::format("{}: the labels are from {}", data.source, labels.name()));
  return data;
}

Dataset read_npz(const std::string& path, const ReadOptions& options, const FileLayout* trained,
                 Pieces* pieces) {
  const auto parts = npz_parts(path);
  if (parts.empty()) {
    if (!list_zip(path, "workbook.xml").empty() || !list_zip(path, "content.xml").empty()) {
      throw Error("{} is a workbook; save one of its sheets as CSV", printable(path));
    }
    throw Error("{} is a ZIP archive with no .npy arrays; unpack it, and name what it holds",
                printable(path));
  }
  const bool held_out = trained != nullptr && parts.rbegin()->first >= ArrayName::kValidation;
  const auto [features, labels] =
      npz_pair(held_out ? parts.rbegin()->second : parts.begin()->second, path);
  Input input(path, *features);
  const auto read = [&] {
    return read_array_pieces(numpy_features(input, options, trained), pieces);
  };
  if (labels == nullptr || options.labels) return read();
  Input label_input(path, *labels);
  return read_with_labels(read, read_npy_header(label_input), pieces);
}

bool has_test_arrays(const std::string& path) {
  std::error_code ignored;  // The reader will report it.
  if (!fs::is_regular_file(path, ignored) || !is_zip(Input(path).peek(4))) return false;
  const auto parts = npz_parts(path);
  return parts.size() > 1 && parts.rbegin()->first >= ArrayName::kValidation &&
         npz_array(parts.rbegin()->second, ArrayName::kLabels) != nullptr;
}

}  // namespace schuss
