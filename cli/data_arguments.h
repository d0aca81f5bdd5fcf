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
  ReadOptions read;
  TrainOptions options;
  MachineOptions machine;

  /// Adds them to a command's own.
  Description with(Description own);
  /// The files that no output may replace, apart from that of --init.
  std::vector<std::string> inputs() const;
  ReadOptions reading() const;
  TrainingData read_data(ThreadPool& pool) const;
};

/// What `eval` and `predict` both take.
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
                  const std::function<void(const Dataset&, bool is_whole)>& use) const;
};

}  // namespace schuss::cli
