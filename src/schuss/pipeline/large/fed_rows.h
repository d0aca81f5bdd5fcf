// The rows of a LargeData, ready for one model's preprocessing.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "schuss/metrics/metrics.h"
#include "schuss/models/family.h"
#include "schuss/pipeline/large/large_data.h"
#include "schuss/pipeline/prepared_data.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {

class FedRows {
 public:
  /// The data and the pool must outlive it.
  FedRows(const LargeData& data, const Preprocessor& preprocessor, ThreadPool& pool);

  /// The number of rows to train on, where that is known and is not all that is in memory.
  std::size_t training_rows() const { return data_.train.rows; }
  bool is_pipe() const { return data_.pipe != nullptr; }
  bool has(RowSet set) const { return sets_[static_cast<std::size_t>(set)].has_value(); }

  /// Null if one process has all the rows, which are `rows` of `examples`. If each of several ranks
  /// has, they take turns. The model must outlive the feed.
  std::unique_ptr<Feed> make_feed(const Model& model, const Examples& examples,
                                  std::span<const RowIndex> rows);

  /// See Problem::for_each_part. Null unless one process streams all the rows from its disk.
  std::function<void(const PartVisitor&)> training_parts();

  Metrics evaluate(RowSet set, const TrainedModel& trained, std::span<const float> weights);

  /// What has come to light since the last call.
  std::vector<std::string> take_notices() { return std::exchange(notices_, {}).lines(); }

 private:
  Preparation preparation(RowSet set) const;
  void for_each_window(RowSet set, const PartVisitor& visit);

  const LargeData& data_;
  Preprocessor preprocessor_;
  ThreadPool& pool_;
  std::array<std::optional<OwnRows>, 3> sets_;
  std::optional<OwnRows> turns_;
  Notices notices_;
};

}  // namespace schuss
