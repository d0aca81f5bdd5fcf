// Finds the PNG and JPEG files in a folder, where each subfolder is a class.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace schuss {

struct PictureList {
  struct File {
    std::string path;
    std::optional<std::size_t> label;  ///< A place in `classes`.
  };
  std::vector<File> files;  ///< Those of each folder are sorted by path.
  std::vector<std::string> classes;
  std::vector<std::string> notices;
};

/// Whether a name ends as those of PNG and JPEG files do, in either case.
bool has_picture_name(std::string_view path);

/// Each of `paths` is a picture, or a folder that is searched to any depth. Hidden files and files
/// of other kinds are passed over. Throws Error for a folder with no pictures.
PictureList list_pictures(std::span<const std::string> paths);

/// The parts of a folder that has train/ above its classes, or else the folder itself. The test set
/// is test/ or, failing that, val/, if it has classes.
struct PictureParts {
  std::filesystem::path train;
  std::optional<std::filesystem::path> test;
};
PictureParts find_picture_parts(const std::filesystem::path& folder);

}  // namespace schuss
