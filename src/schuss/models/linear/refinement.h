// Finishes a linear fit that nearly collinear features have held back.
//
// If two features differ by 1% of their spread, the loss curves 40,000 times less along their
// difference than along their sum. SGD's rate must suit the sum, so it hardly moves along the
// difference, however much of the target lies there. So after SGD, a Newton step in such directions
// is tried on a sample. If it pays, L-BFGS goes on to the optimum, preconditioned by those
// features' Gram matrix.
#pragma once

#include <span>

#include "schuss/models/linear/collinearity.h"
#include "schuss/models/linear/linear_model.h"
#include "schuss/train/lbfgs.h"

namespace schuss::linear {

/// What SGD has worked on, in the units in which it ran.
struct LinearRun {
  const LinearModel& model;
  const Examples& examples;
  std::span<const RowIndex> rows;
  Objective& objective;
  const TrainerOptions& method;
  Feed* feed = nullptr;  ///< As for `minimize`.
  std::vector<std::uint32_t> collinear = collinear_features(
      RowReader(examples), rows, model.layout().tensors()[1].role == Role::kBias);
};

/// Whether the trial step pays. All ranks must ask, and get one answer.
bool is_held_back(const LinearRun& run, std::span<const float> weights);

/// Adds that test to the run's stop tests, now and then. Under a tolerance, SGD would otherwise
/// creep along a valley for as many epochs as it may. `run` must outlive the observers' use.
void stop_if_held_back(const LinearRun& run, Observers& observers);

/// Goes on to the optimum. It fills in the preconditioner and the tolerance of `options`.
TrainerSummary refine(const LinearRun& run, std::span<float> weights, LbfgsOptions options,
                      ThreadPool& pool);

}  // namespace schuss::linear
