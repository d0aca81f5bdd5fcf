// Metrics of rows that are seen a part at a time, or by several ranks.
#pragma once

#include <span>
#include <vector>

#include "schuss/base/communicator.h"
#include "schuss/metrics/metrics.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {

/// All figures are those of the rows taken together, except that there is no list of the worst
/// mistakes and no calibration of several classes, and the ranking takes scores that agree to about
/// three digits for ties.
class MetricsSum {
 public:
  /// Both must outlive it.
  MetricsSum(const TrainedModel& trained, std::span<const float> weights);

  void add(const Examples& examples, std::span<const RowIndex> rows, ThreadPool& pool);
  void add(const Dataset& data, ThreadPool& pool, std::vector<std::string>& notices);
  /// Throws Error if no row has counted.
  /// Gives every rank the same result.
  Metrics finish(Communicator& ranks) &&;

 private:
  enum Sum { kWeight, kLoss, kLogLoss, kLogLossWeight, kSums };

  void add_counts(const Metrics& part);
  void add_other_ranks(Communicator& ranks);

  const TrainedModel& trained_;
  std::span<const float> weights_;
  Metrics counts_;
  std::vector<double> sums_ = std::vector<double>(kSums);
  Buffer<double> bins_;  // Rows, as [margin][negative or positive].
  Buffer<double> weighted_bins_{bins_.size()};
};

}  // namespace schuss
