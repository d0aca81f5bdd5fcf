// A data set made ready for training. Runs that differ only in model or method can share one.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/io/array/safetensors.h"
#include "schuss/io/sources.h"
#include "schuss/pipeline/options.h"
#include "schuss/preprocess/preprocessor.h"

namespace schuss {

enum class RowSet { kTrain, kValidation, kTest };

/// Of large data it has only the samples.
struct PreparedData {
  Preprocessor preprocessor;
  Examples examples;
  /// Those to train on, and those of --validation. All lists of rows rise, and none has a row of
  /// weight 0.
  std::vector<RowIndex> rows;
  std::vector<RowIndex> held_rows;
  /// Those of a validation file. `held_rows` are then rows of these.
  std::optional<Examples> held_examples;
  std::optional<Examples> test_examples;
  std::vector<RowIndex> test_rows;

  std::shared_ptr<const Safetensors> start;  ///< The file of --init.
  std::optional<std::string> start_spec;     ///< Its model, if the file is one of ours.
  /// For a run with a pretrained network, the data with its features, so that folds can share them.
  std::optional<TrainingData> extracted;

  std::vector<std::string> notices;
  double train_seconds = 0;  ///< Spent on the training set.
  double test_seconds = 0;
};

/// Data with no test set may have some of its rows, in rising order, `set_aside` as one. A
/// preprocessor that is `given` takes the place of learning one.
PreparedData prepare_data(const TrainingData& data, const TrainOptions& options, ThreadPool& pool,
                          std::span<const RowIndex> set_aside = {},
                          const Preprocessor* given = nullptr);

/// The task that the model is for, if it is named and suits only one.
std::optional<Task> demanded_task(const TrainOptions& options);

/// The options that prepare_data reads. Where they are equal, so is what it makes of a data set.
OptionValues preparation_key(const TrainOptions& options);

}  // namespace schuss
