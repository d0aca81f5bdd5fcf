// PNG and JPEG files as a data set of images that all have one shape.
#pragma once

#include <span>
#include <string>

#include "schuss/base/thread_pool.h"
#include "schuss/data/dataset.h"
#include "schuss/data/extractor.h"
#include "schuss/io/file/input.h"
#include "schuss/io/pieces.h"
#include "schuss/io/read_options.h"

namespace schuss {

/// The words that mark the notice of the size that pictures were stretched to.
inline constexpr std::string_view kResizedNotice = "resized to";

/// For a pretrained network, pictures are cropped, and handed over a block at a time.
struct Cropping {
  Crop crop;
  Pieces& blocks;
};

/// Reads pictures and folders of them, with each file's path as its id. Given `trained`, they are
/// made to match the training images. `first` is the first of `paths` if it has been opened.
Dataset read_pictures(std::span<const std::string> paths, Input* first, const ReadOptions& options,
                      ThreadPool& pool, const FileLayout* trained,
                      const Cropping* cropping = nullptr);

/// Whether the data came from read_pictures, so that its ids are paths.
bool has_named_pictures(const Dataset& data);

/// Each picture's label, from a table of file names and labels that was read from `table_name`. A
/// name may leave out folders and the extension. Pictures that it does not list have no label.
Labels labels_by_file(const Dataset& pictures, const Dataset& table, const std::string& table_name);

}  // namespace schuss
