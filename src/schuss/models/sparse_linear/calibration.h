// Fits the map from margins to scores by maximum likelihood on rows that were not learnt, as in
// temperature scaling (Guo and others 2017) and Platt scaling (Platt 1999). With few rows, priors
// keep it near what is usual.
#pragma once

#include "schuss/models/sparse_linear/model.h"

namespace schuss::sparse_linear {

struct HeldRows {
  const Examples& examples;
  std::span<const RowIndex> rows = {};
  Buffer<float> margins = {};  ///< [row][class]
};

/// The factors in a softmax's scores, which are
///
///     margins * (margin - log(share)) + bayes * the margin of naive Bayes + shares * log(share)
///
/// So where the features say nothing, the probabilities can be the classes' shares of the rows.
struct Mix {
  float margins;
  float bayes;
  float shares;
};

Mix fit_mix(const HeldRows& held, std::span<const float> bayes_margins,
            std::span<const float> log_shares);

/// For several labels to a row: sets the slope, the bend and the shifts.
void calibrate_sigmoids(const HeldRows& held, const Parts<float>& parts);

}  // namespace schuss::sparse_linear
