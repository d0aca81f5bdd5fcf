// The course of a fit by particle filters: a rough search from every start at once, and then a
// precise one from the best end. Other ends that may lead higher are refined too.
//
// Fresh filters then measure the log-likelihood, with leaps half as long. If that changes it, the
// search goes on with those.
#pragma once

#include <optional>
#include <vector>

#include "schuss/kinetics/fit/answer.h"
#include "schuss/kinetics/fit/refinement.h"

namespace schuss::kinetics {

class FilterSearch {
 public:
  /// The arguments must outlive this.
  FilterSearch(Likelihood& likelihood, const FitOptions& options, ThreadPool& pool);

  /// Returns nothing if it was interrupted.
  std::optional<Fit> run(const FitObservers& observers, Checkpoints checkpoints);

  /// All but the search that is running, which the trainer saves.
  void transfer(Archive& archive);

 private:
  bool search_roughly(const FitObservers& observers, const Checkpoints& checkpoints);
  bool refine(const FitObservers& observers, const Checkpoints& checkpoints);
  Measurement measure_or_refuse(const VectorXd& weights, double error);
  /// If one of these three returns true, it has chosen what to refine next.
  bool ridge_leads_higher();
  bool choose_next_start();
  bool leaps_were_too_long();

  Likelihood& likelihood_;
  const FitOptions& options_;
  ThreadPool& pool_;
  double work_;  ///< The unit of the stages' budgets.

  std::size_t stage_ = 0;  ///< How many runs of the trainer have finished.
  std::size_t start_ = 0;  ///< The one that this stage refines.
  std::size_t best_start_ = 0;
  double roughness_ = 0;  ///< About how far the rough ends are from their peaks, in the weights.
  std::vector<Outcome> outcomes_;
  std::vector<Measured> end_values_;  ///< The log-likelihood of each outcome's end.
  Answer best_;
  std::optional<VectorXd> higher_;  ///< Weights on its ridge.
};

}  // namespace schuss::kinetics
