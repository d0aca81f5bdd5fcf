// Climbs the exact likelihood, from where sampling has left some rates open.
//
// Few counts often leave the likelihood with a long, gentle rise towards rates that are hundreds of
// times faster, or with a second peak there. Sampling cannot follow: its noise hides the slope, and
// its paths fill with firings that cancel. But few counts also make the master equation small.
#pragma once

#include <vector>

#include "schuss/kinetics/fit/estimate.h"
#include "schuss/kinetics/fit/master_equation.h"

namespace schuss::kinetics {

struct ExactPeak {
  VectorXd weights;
  double log_likelihood = kImpossible;
  bool converged = false;  ///< If not, the work ran out while it still climbed.
};

/// The highest that is reached from `sampled` or any of `starts`, with `most_work` for each. Of
/// about equally likely rates, it takes those nearest to `sampled`.
ExactPeak highest_exact_peak(const MasterEquation& master, const VectorXd& sampled,
                             const std::vector<VectorXd>& starts, double most_work,
                             ThreadPool& pool);

/// The score and the information, by finite differences, as a sample with no noise. It has no
/// `fisher`.
Sample exact_sample(MasterEquation& master, const VectorXd& weights);

}  // namespace schuss::kinetics
