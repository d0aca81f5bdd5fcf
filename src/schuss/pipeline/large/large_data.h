// Reading data that may not fit in memory, or that ranks are to share.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "schuss/io/sources.h"
#include "schuss/pipeline/options.h"
#include "schuss/stream/intake.h"
#include "schuss/stream/pipe_feed.h"

namespace schuss {

/// The rows that a TrainingData does not hold itself. A set without `own` rows is not among them.
struct LargeData {
  Communicator& ranks;
  MemoryPlan memory;
  SharedRows train;
  SharedRows held_out;
  SharedRows test;
  std::vector<RowIndex> sample_numbers;
  std::shared_ptr<Pipe> pipe;

  /// Whether TrainingData::train is only a sample.
  bool is_sampled() const { return train.own || pipe; }
};

/// As read_training_data, within `memory` for each rank. The result suits only a run with these
/// options. With `one_pass` it has the first rows, and the run will read the rest.
TrainingData read_large_training_data(std::span<const std::string> train,
                                      std::span<const std::string> test, const ReadOptions& reading,
                                      const TrainOptions& options, bool one_pass,
                                      const MemoryPlan& memory, Communicator& ranks,
                                      ThreadPool& pool);

/// As read_test_data, but gives the rows to `use`: all at once if they fit in memory, and else in
/// parts, in order.
void read_test_parts(std::span<const std::string> sources, const ReadOptions& reading,
                     const FileLayout& trained, const MemoryPlan& memory, ThreadPool& pool,
                     const std::function<void(const Dataset&, bool is_whole)>& use,
                     bool prompt = false);

}  // namespace schuss
