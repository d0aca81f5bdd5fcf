// The likelihood of some data, by particle filters on all threads.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "schuss/base/thread_pool.h"
#include "schuss/kinetics/filter/particle_filter.h"
#include "schuss/kinetics/paths/archive.h"

namespace schuss::kinetics {

/// A number found by sampling, and its standard error.
struct Measured {
  double value = 0;
  double error = 0;

  Measured operator-(const Measured& other) const {
    return {value - other.value, std::hypot(error, other.error)};
  }
};

struct Measurement {
  /// It is minus infinity if there is a `miss`.
  Measured log_likelihood;
  const Observation* miss = nullptr;     ///< One that no particle gave, in any run.
  double leaped = 0;                     ///< The share of the firings.
  std::optional<std::uint32_t> invalid;  ///< A reaction whose rate was negative or no number.
};

/// The log of the mean of the likelihoods of those runs that missed nothing, the rest counting as
/// 0.
double pooled_log_likelihood(std::span<const Filtered> runs);

class Likelihood {
 public:
  /// The arguments must outlive this.
  Likelihood(const Parameters& parameters, const Observations& data, std::uint64_t seed,
             ThreadPool& pool);

  const Parameters& parameters() const { return parameters_; }
  const Observations& data() const { return data_; }

  /// Runs `task(index, filter, random)`, which returns a Filtered, for each index below `count`.
  template <class Task>
  std::vector<Filtered> run(std::size_t count, bool scored, const Task& task) {
    if (scored && !scored_) scored_.emplace(parameters_, true);
    std::vector<Filtered> runs(count);
    pool_.run(count, [&](std::size_t index, int thread) {
      Random random(seed_, Purpose::kSampling, position_, static_cast<std::uint32_t>(index + 1));
      runs[index] = task(index, filter_for(thread, scored), random);
    });
    ++position_;
    for (const Filtered& each : runs) work_ += each.work;
    return runs;
  }

  /// `repeats` filters at each of the points in turn.
  std::vector<Filtered> run_at(std::span<const VectorXd> points, std::size_t repeats,
                               std::size_t particles, bool scored = false);

  /// Adds particles until the error is about `error`, or more would take it past `most_work`. It
  /// stops sooner if the value is plainly below `floor`.
  Measurement measure(const VectorXd& weights, double error, double most_work,
                      double floor = -HUGE_VAL);

  /// If small filters are noisy at these weights, it teaches the guide, and keeps that
  /// if it helps.
  void adapt_to(const VectorXd& weights);
  void learn_boosts(std::span<const Filtered> runs) { guide_.learn_boosts(runs); }

  /// A stream for the caller's own draws.
  Random new_random() { return {seed_, Purpose::kSampling, position_++}; }
  double work() const { return work_; }
  void transfer(Archive& archive);

  double tolerance = 0;  ///< Of leaps.
  /// As FilterSettings::starts.
  std::vector<std::vector<std::vector<double>>> starts;

 private:
  ParticleFilter& filter_for(int thread, bool scored);

  const Parameters& parameters_;
  const Observations& data_;
  std::uint64_t seed_;
  ThreadPool& pool_;
  ParticleModel plain_;
  std::optional<ParticleModel> scored_;  // Compiled at its first use, which exact fits never make.
  std::vector<std::unique_ptr<ParticleFilter>> filters_;
  Guide guide_;
  std::uint64_t position_ = std::uint64_t{1} << 60;  // Clear of the Markov chains' streams.
  double work_ = 0;
};

}  // namespace schuss::kinetics
