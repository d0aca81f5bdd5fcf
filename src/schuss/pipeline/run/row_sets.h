// A run's training, validation and test rows, whether they are in memory or streamed.
#pragma once

#include <optional>
#include <span>

#include "schuss/pipeline/run/input.h"

namespace schuss {

class RowSets {
 public:
  /// Spoils the training rows, if that is asked for. The data and the pool must outlive it.
  RowSets(RunData& data, const TrainOptions& asked, ThreadPool& pool);

  const PreparedData& prepared() const { return data_; }
  /// Null unless the data is large.
  FedRows* fed() const { return fed_; }
  bool is_one_pass() const { return fed_ != nullptr && fed_->is_pipe(); }

  bool has(RowSet set) const { return is_fed(set) || !rows(set).empty(); }
  /// Those in memory. Of large data they are only a sample.
  const Examples& examples(RowSet set = RowSet::kTrain) const;
  std::span<const RowIndex> rows(RowSet set = RowSet::kTrain) const;

  /// On all the rows of the set, with any weights for the model.
  Metrics measure(RowSet set, const TrainedModel& trained, std::span<const float> weights) const;
  /// Throws UsageError unless the rows that rank the epochs give the figure of --metric.
  void check_metric(const std::string& metric, const TrainedModel& trained,
                    std::span<const float> weights) const;

  /// Whether an ensemble's own folds can stand in for held-out rows.
  bool trusts_out_of_fold() const { return trusts_out_of_fold_; }
  std::optional<Metrics> measure_out_of_fold(const TrainedModel& trained) const;

  /// What a checkpoint knows the data by. It is computed at the first call.
  const Metadata& identity() const;

 private:
  bool is_fed(RowSet set) const { return fed_ != nullptr && fed_->has(set); }

  const PreparedData& data_;
  const TrainingData* source_;
  FedRows* fed_;
  ThreadPool& pool_;
  Examples training_;
  bool trusts_out_of_fold_;
  mutable Metadata identity_;
};

}  // namespace schuss
