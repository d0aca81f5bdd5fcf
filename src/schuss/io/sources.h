// From what a user writes as DATA to data sets: a file, "-", a folder, or a data set's name.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "schuss/base/thread_pool.h"
#include "schuss/data/dataset.h"
#include "schuss/io/read_options.h"

namespace schuss {

struct LargeData;

struct TrainingData {
  Dataset train;
  std::optional<Dataset> test;
  /// If it is set, either data set may be only a sample of rows that this has.
  std::shared_ptr<const LargeData> large;
  /// Rows to validate on, in place of a share of `train`. They are always in memory.
  std::optional<Dataset> validation;
};

/// With no `test` sources, the test set is the one that comes with the training data, if any does.
TrainingData read_training_data(std::span<const std::string> train,
                                std::span<const std::string> test, const ReadOptions& options,
                                ThreadPool& pool);

/// Data to evaluate or predict on. Of a folder that has a training and a test set, it is the
/// second.
Dataset read_test_data(std::span<const std::string> sources, const ReadOptions& options,
                       const FileLayout& trained, ThreadPool& pool);

/// The same two, with something else in the place of read_dataset.
using FileReader = std::function<Dataset(std::span<const std::string> paths, const ReadOptions&,
                                         const FileLayout* trained)>;
TrainingData read_training_data(std::span<const std::string> train,
                                std::span<const std::string> test, const ReadOptions& options,
                                const FileReader& read);
Dataset read_test_data(std::span<const std::string> sources, const ReadOptions& options,
                       const FileLayout& trained, const FileReader& read);

}  // namespace schuss
