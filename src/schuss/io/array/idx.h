// IDX, the format of MNIST: two zero bytes, a type, a count of dimensions, their big-endian
// lengths, and the big-endian values.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "schuss/data/dataset.h"
#include "schuss/io/array/array_data.h"
#include "schuss/io/file/input.h"
#include "schuss/io/pieces.h"

namespace schuss {

/// Whether a file that starts with these four bytes is IDX.
bool is_idx(std::string_view start);

/// Leaves `input`, which must outlive the array, at the first value.
StoredArray read_idx_header(Input& input);

/// Reads images shaped N,H,W or N,C,H,W, or rows shaped N,D. Their labels come from the file beside
/// `path` that has "labels" for "images" in its name, if there is one.
Dataset read_idx(Input& input, const std::filesystem::path& path, Pieces* pieces = nullptr);

/// The image files in a folder that uses MNIST's names, such as train-images-idx3-ubyte.gz.
struct IdxFolder {
  std::optional<std::filesystem::path> train;
  std::optional<std::filesystem::path> test;
};
IdxFolder find_idx_files(const std::filesystem::path& folder);

}  // namespace schuss
