#pragma once

#include <string>
#include <vector>

#include "command.h"
#include "schuss/api/options.h"
#include "schuss/api/sources.h"
#include "schuss/api/trained_model.h"

namespace schuss::cli {

/// What `train` and `study` both take.
struct TrainingArguments {
  std::vector<std::string> data;
  std::vector<std::string> test;
  ReadOptions read;
  TrainOptions options;
  MachineOptions machine;

  /// Adds them to a command's own.
  Description with(Description own);
  TrainingData read_data(ThreadPool& pool) const;
};

/// What `eval` and `predict` both take.
struct ApplyingArguments {
  std::string model;
  std::vector<std::string> data;
  ReadOptions read;
  MachineOptions machine;

  Description with(Description own);
  Dataset read_data(const TrainedModel& trained, ThreadPool& pool) const {
    return read_test_data(data, read, trained.preprocessor.layout(), pool);
  }
};

}  // namespace schuss::cli
