#pragma once

#include <span>
#include <vector>

#include "schuss/pipeline/trained_model.h"

namespace schuss {

/// Scores that several models gave to different rows of one data set, kept in the units of a single
/// model so that they can be evaluated together.
class StoredScores final : public Scorer {
 public:
  /// For a data set of that many rows.
  StoredScores(const TrainedModel& common, std::size_t rows);

  /// Scores `rows`, which rise, with a model that has the preprocessing `own`, and that learnt from
  /// `trained_rows`. A class that it never met scores as that many times less likely than the best.
  void add(Scorer& scorer, const Preprocessor& own, std::size_t trained_rows,
           const Examples& examples, std::span<const RowIndex> rows, ThreadPool& pool);

  /// Those that have been added, in rising order.
  const std::vector<RowIndex>& rows() const { return rows_; }

  void score(const Examples& examples, std::span<const RowIndex> rows, std::span<float> scores,
             ThreadPool& pool) override;

 private:
  Preprocessor common_;
  std::size_t outputs_;
  std::vector<float> scores_;         ///< [slot][output]
  std::vector<std::uint32_t> slots_;  ///< For each row of the data.
  std::vector<RowIndex> rows_;
};

}  // namespace schuss
