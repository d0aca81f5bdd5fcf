// PNG and JPEG files as a data set of images that all have one shape.
#pragma once

#include <span>
#include <string>

#include "schuss/base/thread_pool.h"
#include "schuss/data/dataset.h"
#include "schuss/io/file/input.h"
#include "schuss/io/read_options.h"

namespace schuss {

/// Reads pictures and folders of them, with each file's path as its id. Given `trained`, they are
/// made to match the training images. `first` is the first of `paths` if it has been opened.
Dataset read_pictures(std::span<const std::string> paths, Input* first, const ReadOptions& options,
                      ThreadPool& pool, const FileLayout* trained);

/// Each picture's label, from a table of file names and labels that was read from `table_name`. A
/// name may leave out folders and the extension. Pictures that it does not list have no label.
Labels labels_by_file(const Dataset& pictures, const Dataset& table, const std::string& table_name);

}  // namespace schuss
