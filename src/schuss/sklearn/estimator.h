// A model that goes on learning: by whole fits, warm or cold, or a few rows at a time. Python's
// estimators are thin covers of it, and it is a thin cover of `train` and OnlineLearner.
//
// Labels are targets, or the numbers of classes that the caller names beforehand. One thread at a
// time may use an Estimator. The predictors that it gives out are for any number of threads.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "schuss/sklearn/learnt.h"
#include "schuss/sklearn/tensors.h"

namespace schuss::sklearn {

/// How the caller takes part. Anything may be left empty, and anything may throw.
struct Hooks {
  /// Called about twenty times a second.
  std::function<void()> poll;
  /// Takes the epoch's number, from 1, and the model so far. Returning true ends the fit.
  std::function<bool(std::size_t, const Epoch&, TrainedModel)> on_epoch;
  std::function<void(std::span<const std::string>)> on_notices;
};

class Estimator {
 public:
  /// One that has learnt nothing. `classes` is empty unless the task is classification.
  Estimator(Options options, std::vector<std::string> classes);
  /// It needs set_options before it can learn more.
  explicit Estimator(Learnt learnt);

  /// Trains an estimator that has learnt nothing. It takes the preprocessing and the first weights
  /// from `warm` if that is not null, and then whatever `start` has. Returns whether it ran out of
  /// epochs before its stop test was met.
  bool fit(Dataset data, const Learnt* warm, const Tensors& start, ThreadPool& pool,
           const Hooks& hooks = {});

  /// One pass over `data`, with the optimizer's state as the last call left it. `start` is for the
  /// first call. After divergence, which throws Error, the estimator is as it was.
  void partial_fit(Dataset data, const Tensors& start, ThreadPool& pool, const Hooks& hooks = {});

  /// For later calls of partial_fit, whose optimizer starts afresh if the new options need that.
  void set_options(Options options);
  /// For later calls of partial_fit. They include all that it knows.
  void set_classes(std::vector<std::string> classes) { classes_ = std::move(classes); }
  /// Until it learns more, `tensors` gives them back with all their digits.
  void set_tensors(const Tensors& given);
  Tensors tensors();

  /// The model as it stands. Later training does not change it.
  std::shared_ptr<const Predictor> predictor();
  const Learnt& learnt();
  const std::vector<Epoch>& history() const { return learnt_.history; }
  /// 0 before any training.
  std::size_t weight_count() const;
  const Epoch& last() const { return learnt_.last; }

 private:
  TrainOptions train_options(Dataset& data) const;
  const Epoch& record_epoch(const EpochEnd& end);
  void keep(TrainResult result, std::size_t rows);
  void take_in_news(Dataset data, ThreadPool& pool, std::vector<std::string>& notices);
  void start_learner(TrainedModel trained, TrainOptions options, const Examples& first);
  void end_learner();
  [[noreturn]] void report_divergence() const;

  Options options_;
  std::vector<std::string> classes_;
  std::unique_ptr<Conventions> conventions_ = conventions_for(options_);
  Learnt learnt_;
  // While there is one, it has the model and the state, and those in `learnt_` may be behind.
  std::unique_ptr<OnlineLearner> learner_;
  bool is_behind_ = false;
};

}  // namespace schuss::sklearn
