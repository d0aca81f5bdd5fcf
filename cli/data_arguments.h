#pragma once

#include <string>
#include <vector>

#include "command.h"
#include "schuss/io/sources.h"
#include "schuss/pipeline/options.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss::cli {

/// What `train` and `study` both take.
struct TrainingArguments {
  std::vector<std::string> data;
  std::vector<std::string> test;
  std::optional<std::string> validation;  ///< A share or a file. Once settled, only a file.
  ReadOptions read;
  TrainOptions options;
  MachineOptions machine;

  /// Adds them to a command's own.
  Description with(Description own);
  /// Moves a share from `validation` into `options`. A command calls it first.
  void settle_validation();
  /// The files that no output may replace, apart from that of --init.
  std::vector<std::string> inputs() const;
  ReadOptions reading() const;
  /// Without `as_features`, images are not put through a pretrained network yet.
  TrainingData read_data(ThreadPool& pool, bool as_features = true) const;
  /// Adds the file of --validation, if there is one, to data that was read otherwise.
  void read_validation(TrainingData& training, ThreadPool& pool) const;
};

/// What `eval`, `predict` and `explain` take.
struct ApplyingArguments {
  std::string model;
  std::vector<std::string> data;
  ReadOptions read;
  MachineOptions machine;
  std::optional<std::uint64_t> memory;

  Description with(Description own);
  /// The files that no output may replace.
  std::vector<std::string> inputs() const;
  /// As read_test_parts.
  void read_parts(const TrainedModel& trained, ThreadPool& pool,
                  const std::function<void(const Dataset&, bool is_whole)>& use,
                  bool prompt = false) const;
};

}  // namespace schuss::cli
