// The one way in for data files: it picks the reader from what a file holds.
#pragma once

#include <span>
#include <string>

#include "schuss/base/thread_pool.h"
#include "schuss/data/dataset.h"
#include "schuss/io/pieces.h"
#include "schuss/io/read_options.h"

namespace schuss {

/// Reads the files, or standard input for "-", as one data set. For a test set, or to evaluate or
/// predict, `trained` is the layout of the training data, which then decides what each column is.
Dataset read_dataset(std::span<const std::string> paths, const ReadOptions& options,
                     ThreadPool& pool, const FileLayout* trained = nullptr,
                     Pieces* pieces = nullptr);

}  // namespace schuss
