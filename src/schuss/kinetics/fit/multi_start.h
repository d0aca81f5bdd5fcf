// The course of a fit to exact counts: a rough search from each start, and then a precise one from
// the best.
//
// Rough ends are hard to rank. So if one proves more likely than the refined result, it is refined
// too, and the better of the two is kept. A result that leaves rates open is then checked against
// the exact likelihood, where that can be had.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "schuss/kinetics/fit/fit.h"
#include "schuss/kinetics/fit/local_search.h"
#include "schuss/kinetics/fit/master_equation.h"

namespace schuss::kinetics {

class MultiStart {
 public:
  /// `points` are the weights to start from. All the arguments must outlive this.
  MultiStart(const Problem& problem, const std::vector<Path>& paths,
             const std::vector<VectorXd>& points, Likelihood& likelihood, const FitOptions& options,
             ThreadPool& pool);

  /// Returns nothing if it was interrupted.
  std::optional<Fit> run(const FitObservers& observers, Checkpoints checkpoints);

  /// All but the search that is running, which the trainer saves.
  void transfer(Archive& archive);

 private:
  bool is_refining() const { return stage_ >= points_.size(); }
  std::unique_ptr<LocalSearch> new_search() const;
  std::unique_ptr<LocalSearch> begin_stage();
  bool run_stage(LocalSearch& search, const FitObservers& observers,
                 const Checkpoints& checkpoints);
  void end_stage(std::unique_ptr<LocalSearch> search);
  bool choose_next_stage();
  Answer checked_answer();
  void climb_exactly(MasterEquation& master, Answer& answer);

  const Problem& problem_;
  const std::vector<Path>& paths_;
  const std::vector<VectorXd>& points_;
  Likelihood& likelihood_;
  const FitOptions& options_;
  ThreadPool& pool_;
  double work_;  ///< The unit of the stages' budgets.

  std::size_t stage_ = 0;  ///< How many runs of the trainer have finished.
  std::size_t start_ = 0;  ///< The one that this stage works on.
  std::size_t best_start_ = 0;
  std::unique_ptr<LocalSearch> best_;
  std::vector<Outcome> outcomes_;
};

}  // namespace schuss::kinetics
