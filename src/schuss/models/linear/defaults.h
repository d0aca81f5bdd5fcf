// How a linear model is trained where the user has not said.
#pragma once

#include <span>

#include "schuss/models/family.h"
#include "schuss/models/linear/loss.h"

namespace schuss::linear {

/// A model's default penalties, as factors that `recommend_penalty` explains.
struct PenaltyFactors {
  double l2 = 0;
  double l1 = 0;
};

/// What the defaults follow from.
struct Training {
  const Problem& problem;
  const Examples& examples;
  std::span<const RowIndex> rows;
  Loss loss;
};

void recommend_penalty(const Training& training, PenaltyFactors factors, TrainerOptions& trainer);

/// The optimizer, its schedule, the batch size and the epochs. The penalty is settled.
void recommend_method(const Training& training, TrainerOptions& trainer);
void recommend_online_method(const Training& training, const StreamProfile& stream,
                             TrainerOptions& trainer);

/// Huber's threshold, from the errors of a robust fit to a sample.
double recommend_huber_delta(const Training& training);

}  // namespace schuss::linear
