// Finds a learning rate by short trials on a sample of the rows (after Bottou 2012).
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "schuss/base/thread_pool.h"
#include "schuss/optim/objective.h"
#include "schuss/train/options.h"

namespace schuss {

class RateSearch {
 public:
  /// `options` have their optimizer's defaults. All arguments must outlive the search. If
  /// `rows` are a sample, `all_rows` is their full number, which `replicas` share.
  RateSearch(Objective& objective, std::span<const float> start, std::span<const RowIndex> rows,
             const TrainerOptions& options, ThreadPool& pool, std::size_t all_rows = 0,
             std::size_t replicas = 1);

  /// Leaves the objective's own state as it was.
  double find();

  /// Whether `weights` are so much worse than the start that a run must have blown up on the way.
  bool went_astray(std::span<const float> weights);

 private:
  double outcome(double rate, double likely_next);
  double trial(double rate, Objective& objective, ThreadPool& pool) const;
  double value(std::span<const float> weights, Objective& objective) const;

  Objective& objective_;
  std::span<const float> start_;
  ThreadPool& pool_;
  double margin_;
  double ceiling_;
  double boost_ = 1;
  TrainerOptions trial_options_;
  std::vector<RowIndex> sample_;
  double start_value_;
  std::unique_ptr<Objective> twin_;  // For a second trial at the same time, if there can be one.
  std::map<double, double> outcomes_;
};

}  // namespace schuss
