// Markov chains over the paths that pass through the observations.
//
// The gradient of the log-likelihood is the mean of the score over such paths (Fisher's identity).
// Its information is the paths' mean information, less the variance of their scores (Louis 1982).
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "schuss/base/thread_pool.h"
#include "schuss/kinetics/paths/controls.h"
#include "schuss/kinetics/paths/problem.h"

namespace schuss::kinetics {

/// The differences between independent chains show the Monte Carlo error, however slowly they mix.
inline constexpr std::size_t kChains = 4;

/// Means over some sweeps. Vectors and square matrices are in the logs of the fitted parameters.
struct Sample {
  struct Chain {
    VectorXd score;
    MatrixXd information;
  };

  /// All zeros.
  explicit Sample(Index size);
  void transfer(Archive& archive);

  Chain mean;
  std::vector<Chain> chains;
  MatrixXd scatter;  ///< The covariance of one chain's mean score.
  MatrixXd fisher;   ///< What the information would be if paths were seen whole.
  double log_density = 0;
};

class Chains {
 public:
  /// All start from `paths`. `stream` keeps apart the chains of one seed.
  Chains(const Problem& problem, const std::vector<Path>& paths, std::uint64_t seed,
         std::uint32_t stream, ThreadPool& pool);
  ~Chains();

  /// `weights`, moved back towards the last ones if that is needed to keep the present paths
  /// possible. A rate such as k (1 - N / K) is 0 for some values of its parameters.
  VectorXd within_reach(VectorXd weights) const;

  /// Carries the chains on. `weights` are the logarithms of the parameters, and within reach.
  Sample run(const VectorXd& weights, std::size_t sweeps);

  /// Throws Error if some rate is negative, or no number, anywhere on the present paths.
  void refuse_negative_rates(const VectorXd& weights) const;

  /// From now on, samples are corrected by control variates wherever those prove to help.
  void use_controls();

  /// A measure of the computing done, in firings visited.
  double work() const { return work_; }
  double work_per_sweep() const;
  /// In one chain's present paths.
  std::size_t firings() const;

  void transfer(Archive& archive);

 private:
  struct Worker;
  struct Task;

  Worker& worker_at(int thread, std::span<const double> values);
  void run_task(Task& task, Worker& worker, std::size_t sweeps);
  Sample combine(std::size_t sweeps) const;

  const Problem& problem_;
  std::uint64_t seed_;
  std::uint64_t position_;
  ThreadPool& pool_;
  std::vector<std::vector<Path>> paths_;  ///< [chain][stretch]
  MatrixXd mean_scores_;            ///< Of the last run, with a column for each chain and stretch.
  MatrixXd corrected_scores_;       ///< The same, after control variates.
  std::vector<Controls> controls_;  ///< [chain][stretch]
  VectorXd last_weights_;
  std::vector<Task> tasks_;
  std::vector<std::unique_ptr<Worker>> workers_;
  double work_ = 0;
  bool controls_tried_ = false;
};

}  // namespace schuss::kinetics
