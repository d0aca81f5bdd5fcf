// The bootstrap particle filter (Gordon, Salmond and Smith 1993). It simulates many particles to
// the next row of the data, weighs them by what was seen there, and resamples them.
//
// The product of the mean weights is an unbiased estimate of the likelihood. The mean score of the
// surviving paths estimates that of the data (Fisher's identity).
#pragma once

#include <span>
#include <vector>

#include "schuss/kinetics/filter/exact_counts.h"
#include "schuss/kinetics/filter/guide.h"
#include "schuss/kinetics/filter/particle_model.h"

namespace schuss::kinetics {

struct FilterSettings {
  std::size_t particles;
  double tolerance;  ///< Of leaps.
  const Guide* guide = nullptr;
  /// For each trajectory, starting counts to draw from in place of its own. It may be empty.
  std::span<const std::vector<std::vector<double>>> starts = {};
  bool learns = false;  ///< Whether to work out a lesson for the guide.
};

struct Filtered {
  double log_likelihood = 0;
  /// The observations that no particle could have given. The filter went on with the nearest, and
  /// its log-likelihood then serves only to rank it among others with as many misses.
  std::vector<const Observation*> misses;
  VectorXd score;  ///< If the model is scored.
  /// For each observation, the variance of the weights over their squared mean.
  VectorXd spreads;
  double least_variance = 0;  ///< Of the log-likelihood, as it would be if rows were independent.
  Guide::Lesson lesson;
  kernels::Advanced tally;
  double work = 0;  ///< Roughly in nanoseconds.

  bool is_better_than(const Filtered& other) const {
    return misses.size() != other.misses.size() ? misses.size() < other.misses.size()
                                                : log_likelihood > other.log_likelihood;
  }
};

/// Each thread needs its own. The arguments must outlive it.
class ParticleFilter {
 public:
  ParticleFilter(const Parameters& parameters, const ParticleModel& model);

  Filtered run(std::span<const Trajectory> data, const VectorXd& weights,
               const FilterSettings& settings, Random& random);

  /// Each particle has the weights in its column of `swarm`. They take a random walk, by
  /// `deviation` in all, and are resampled with the counts.
  Filtered run_swarm(std::span<const Trajectory> data, Particles& swarm, double deviation,
                     const FilterSettings& settings, Random& random);

  /// Also fills `paths`: for each observation, the counts of `count` surviving paths.
  Filtered draw_paths(const Trajectory& trajectory, const VectorXd& weights,
                      const FilterSettings& settings, Random& random, Index count,
                      std::vector<Particles>& paths);

 private:
  class Pass;

  const Parameters& parameters_;
  const ParticleModel& model_;
  ParticleBlock block_;
  ExactCounts exact_;
};

}  // namespace schuss::kinetics
