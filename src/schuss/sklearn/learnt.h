// All that an estimator has learnt, and the bytes that it is pickled as.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/pipeline/online/learner.h"
#include "schuss/pipeline/predictor.h"
#include "schuss/sklearn/conventions.h"
#include "schuss/sklearn/tensors.h"

namespace schuss::sklearn {

struct Learnt {
  std::shared_ptr<const Predictor> predictor;  ///< Null before any training.
  TrainingState state;
  OnlineNotes notes;
  std::vector<Epoch> history;
  Epoch last;
  std::uint64_t parts_from = 0;  ///< The examples seen before the optimizer's state began.
  /// All the tensors, if the caller has set any since the last training. The model's floats cannot
  /// hold a bias that, with new weights, is far from its value at the features' origins.
  Tensors assigned;
};

std::string encode(const Learnt& learnt);
/// Throws Error if the bytes are damaged.
Learnt decode(std::string_view bytes);

}  // namespace schuss::sklearn
