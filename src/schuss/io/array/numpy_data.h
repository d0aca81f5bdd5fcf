// Data sets in NumPy's files, where the names of arrays tell what they are: x_train, y_test.
#pragma once

#include <string>

#include "schuss/data/dataset.h"
#include "schuss/io/file/input.h"
#include "schuss/io/pieces.h"
#include "schuss/io/read_options.h"

namespace schuss {

/// Reads a .npy file. Unless the options name a file of labels, they come from the one beside
/// `path` whose name has y for x, or "labels" for "images". The rest is as for read_dataset.
Dataset read_npy(Input& input, const std::string& path, const ReadOptions& options,
                 const FileLayout* trained, Pieces* pieces);

/// Reads the training part of a .npz archive or, given `trained`, its test part if it has one.
Dataset read_npz(const std::string& path, const ReadOptions& options, const FileLayout* trained,
                 Pieces* pieces);

/// Whether `path` is a .npz archive with both parts, and labels for the second.
bool has_test_arrays(const std::string& path);

}  // namespace schuss
