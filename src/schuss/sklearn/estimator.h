// A model that goes on learning: by whole fits, warm or cold, or a few rows at a time. Python's
// estimators are thin covers of it.
//
// Labels are the numbers of classes that the caller names beforehand, or targets. One thread at a
// time may use an Estimator. The predictors that it gives out are for any number of threads.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "schuss/pipeline/predictor.h"
#include "schuss/sklearn/job.h"

namespace schuss::estimator {

class EndlessRun;
class Recipe;

/// Values for some of a model's tensors, by name, in the order and the units that files have.
using Tensors = std::map<std::string, std::span<const float>>;

class Estimator {
 public:
  /// One that has learnt nothing. `classes` is empty unless the task is classification.
  Estimator(Options options, Task task, std::vector<std::string> classes);
  /// From what `encode` gave.
  Estimator(Options options, std::string_view encoded);
  ~Estimator();

  std::string encode();

  /// Trains an estimator that has learnt nothing. It takes the preprocessing and the first weights
  /// from `warm` if that is not null, and then whatever `start` has.
  void fit(const Dataset& data, const TrainedModel* warm, const Tensors& start, ThreadPool& pool,
           const Hooks& hooks = {});

  /// One pass over `data`, with the optimizer's state as the last call left it. `start` is for the
  /// first call. After divergence the weights are those that `predictor` last gave.
  void partial_fit(const Dataset& data, const Tensors& start, ThreadPool& pool,
                   const Hooks& hooks = {});

  /// For later calls of partial_fit, whose optimizer starts afresh if the new options need that.
  void set_options(Options options);
  void set_tensors(const Tensors& tensors);

  /// The model as it stands. Later training does not change it.
  std::shared_ptr<const Predictor> predictor();
  const Learnt& learnt() const { return learnt_; }

 private:
  const Recipe& recipe() const;
  void learn_preprocessing(const Dataset& data, bool whole, ThreadPool& pool);
  Job make_job(const Dataset& data, ThreadPool& pool, const Hooks& hooks);
  void make_model(Job& job);
  void take_weights_from_run();

  Options options_;
  Task task_;
  std::vector<std::string> classes_;
  Learnt learnt_;

  std::unique_ptr<EndlessRun> run_;
  bool run_is_ahead_ = false;                       // Of the weights in `learnt_`.
  std::map<std::string, std::string> saved_state_;  // For the next run to start from.
  std::shared_ptr<const Predictor> predictor_;
};

}  // namespace schuss::estimator
