#include "schuss/io/image/picture_folder.h"

#include <algorithm>
#include <array>
#include <set>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/base/unicode.h"

namespace schuss {
namespace {

namespace fs = std::filesystem;

struct FolderContents {
  std::vector<std::string> files;
  std::vector<fs::path> folders;
};

// Sorted, and without what systems and tools hide there.
FolderContents visible_contents(const fs::path& folder) {
  FolderContents contents;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') || name == "__MACOSX" || name == "@eaDir") continue;
    std::error_code broken;  // A link to nothing is kept, so that reading names it.
    if (entry.is_directory(broken)) {
      contents.folders.push_back(entry.path());
    } else if (broken || entry.is_regular_file(broken)) {
      contents.files.push_back(entry.path());
    }
  }
  if (error) throw Error("cannot read {}: {}", printable(folder.string()), error.message());
  std::ranges::sort(contents.files);
  std::ranges::sort(contents.folders);
  return contents;
}

class PictureSearch {
 public:
  void add(const std::string& path) {
    std::error_code ignored;  // The reader will report it.
    if (!fs::is_directory(path, ignored)) return list_.files.push_back({path});
    const std::size_t before = list_.files.size();
    seen_ = {fs::canonical(path)};
    strays_.clear();
    FolderContents contents = visible_contents(path);
    add_files(contents, std::nullopt);
    // Links may form a loop, or lead from within one class to another.
    std::erase_if(contents.folders, [&](const fs::path& folder) { return !is_new(folder); });
    for (const fs::path& folder : contents.folders) add_class(folder);

    const std::string example = strays_.empty() ? "" : printable(strays_.front());
    if (list_.files.size() == before) {
      throw Error(
          "{} holds no PNG or JPEG files, and no IDX files with names such as "
          "train-images-idx3-ubyte{}",
          printable(path),
          example.empty()
              ? ""
              : "; it has " + example +
                    ": convert other pictures to PNG, and name any other data by its file");
    }
    if (strays_.empty()) return;
    list_.notices.push_back(fmt::format(
        "{}: passed over {} not named as PNG or JPEG, such as {}", printable(path),
        strays_.size() == 1 ? "1 file" : with_commas(strays_.size()) + " files", example));
  }

  PictureList finish() && { return std::move(list_); }

 private:
  bool is_new(const fs::path& folder) { return seen_.insert(fs::canonical(folder)).second; }

  void add_files(FolderContents& contents, std::optional<std::size_t> label) {
    for (std::string& file : contents.files) {
      if (has_picture_name(file)) {
        list_.files.push_back({std::move(file), label});
      } else {
        strays_.push_back(std::move(file));
      }
    }
  }

  void add_class(const fs::path& folder) {
    const std::size_t before = list_.files.size();
    for (std::vector<fs::path> waiting = {folder}; !waiting.empty();) {
      const fs::path next = std::move(waiting.back());
      waiting.pop_back();
      FolderContents contents = visible_contents(next);
      add_files(contents, list_.classes.size());
      std::copy_if(contents.folders.rbegin(), contents.folders.rend(), std::back_inserter(waiting),
                   [&](const fs::path& inner) { return is_new(inner); });
    }
    if (list_.files.size() == before) return;
    list_.classes.push_back(folder.filename());
    if (!is_utf8(list_.classes.back())) {
      throw Error("the name of {} is not UTF-8, which a class's name must be; rename it",
                  printable(folder.string()));
    }
  }

  PictureList list_;
  std::set<fs::path> seen_;
  std::vector<std::string> strays_;
};

}  // namespace

bool has_picture_name(std::string_view path) {
  constexpr std::array<std::string_view, 5> kEndings = {"png", "jpg", "jpeg", "jpe", "jfif"};
  const std::size_t dot = path.rfind('.');
  return dot != std::string_view::npos &&
         std::ranges::count(kEndings, lower_case(path.substr(dot + 1))) > 0;
}

PictureList list_pictures(std::span<const std::string> paths) {
  PictureSearch search;
  for (const std::string& path : paths) search.add(path);
  return std::move(search).finish();
}

PictureParts find_picture_parts(const fs::path& folder) {
  const std::vector<fs::path> inside = visible_contents(folder).folders;
  const auto find = [&](std::initializer_list<std::string_view> names, bool with_classes) {
    for (const std::string_view name : names) {
      for (const fs::path& part : inside) {
        if (lower_case(part.filename().string()) != name) continue;
        if (!with_classes || !visible_contents(part).folders.empty()) return std::optional(part);
      }
    }
    return std::optional<fs::path>();
  };
  const std::initializer_list<std::string_view> held_out = {"test", "testing", "val", "valid",
                                                            "validation"};
  // Among vehicles, "train" is a class. It then has no folders in it, and no "test" beside it.
  const std::optional<fs::path> train = find({"train", "training"}, !find(held_out, false));
  if (!train) return {folder};
  return {*train, find(held_out, true)};
}

}  // namespace schuss
