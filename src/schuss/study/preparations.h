// Prepares a study's data once for all the runs that would prepare it alike.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "schuss/pipeline/prepared_data.h"
#include "schuss/study/design.h"

namespace schuss::study {

struct Preparation {
  OptionValues key;
  PreparedData data;
  std::string fingerprint;  ///< Of all that a run reads from `data`.
};

/// Whether every run puts images through the same pretrained layers, if through any.
bool shares_features(const Design& design);

/// If there is nothing else to judge on, it sets the same rows aside as a test set for every run.
class Preparations {
 public:
  /// `data` must outlive it.
  Preparations(const TrainingData& data, const Design& design, ThreadPool& pool);

  std::shared_ptr<const Preparation> get(const TrainOptions& options, ThreadPool& pool);

  double seconds() const { return seconds_; }

 private:
  const TrainingData& data_;
  std::vector<RowIndex> set_aside_;
  std::deque<std::shared_ptr<const Preparation>> recent_;
  double seconds_ = 0;
};

}  // namespace schuss::study
