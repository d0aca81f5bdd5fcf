// Judges the members of a trained ensemble on rows that they held out.
#pragma once

#include <span>
#include <vector>

#include "schuss/models/ensemble/ensemble.h"

namespace schuss::ensemble {

/// Scores are [row][score].
class HeldOut {
 public:
  HeldOut(const Ensemble& model, const Examples& examples, std::span<const RowIndex> rows,
          ThreadPool& pool);

  const Examples& examples() const { return examples_; }
  std::vector<RowIndex> rows_in(Folds folds) const;

  std::vector<float> scores(const Member& member, const float* weights, const Buffer<float>& table,
                            std::span<const RowIndex> rows) const;

  /// The rows that the voters held out, voter by voter.
  std::vector<RowIndex> voters_rows() const;
  /// Of those rows, each by the voter that comes so many `later` than the one that held it out.
  std::vector<float> voters_scores(const float* weights, std::size_t later, ThreadPool& pool) const;

  /// The share of the way `from` some scores `to` others at which the loss is least, within bounds.
  /// It is 1 if the loss is flat.
  double best_share(std::span<const RowIndex> rows, std::span<const float> from,
                    std::span<const float> to, double least, double most) const;

 private:
  const Ensemble& model_;
  const Examples& examples_;
  std::span<const RowIndex> rows_;
  std::vector<Folds> folds_;
};

/// Sets `calibration`, from the factor on the scores that suits the voters' held-out rows best.
void calibrate(const Ensemble& model, std::span<float> weights, const HeldOut& held,
               ThreadPool& pool);

}  // namespace schuss::ensemble
