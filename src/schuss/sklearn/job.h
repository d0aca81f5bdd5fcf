// One call that trains an estimator: what it works on, and the trainer's runs within it.
#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "schuss/pipeline/trained_model.h"
#include "schuss/sklearn/method.h"
#include "schuss/sklearn/options.h"
#include "schuss/train/trainer.h"

namespace schuss::estimator {

struct Epoch {
  std::uint64_t samples_seen = 0;
  std::uint64_t updates = 0;
  double seconds = 0;
  double loss = 0;  ///< The mean of those met in the epoch, with the penalty.
  /// Accuracy or R^2 on the held-out rows, if there are any.
  double validation_score = std::numeric_limits<double>::quiet_NaN();
};

/// How the caller takes part. Anything may be left empty, and anything may throw.
struct Hooks {
  /// Called about twenty times a second.
  std::function<void()> poll;
  /// Takes the epoch's number, from 1, and the model so far. Returning true ends the fit.
  std::function<bool(std::size_t, const Epoch&, TrainedModel)> on_epoch;
  std::function<void(std::span<const std::string>)> on_notices;
};

/// What training has left.
struct Learnt {
  TrainedModel trained;  ///< Its weights are in the units of `conditioning`.
  Scaling conditioning;
  /// For one row, if a search found them.
  struct Rates {
    double weights = 0;
    double biases_share = 1;
  } found_rates;
  std::vector<Epoch> history;
  Epoch last;
  std::uint64_t parts_from = 0;  ///< The examples seen before the present run of partial_fit.
  bool out_of_epochs = false;    ///< The stop test had not fired when the last epoch ended.

  /// A model that stands alone, with these weights turned into the user's units.
  TrainedModel in_user_units(std::span<const float> weights) const;
};

/// scikit-learn's stop test: so many epochs in a row that miss the best by a tolerance.
class Plateau {
 public:
  explicit Plateau(const Options& options) : options_(options) {}
  /// After it has fired, the count starts again.
  bool reached(const Epoch& epoch);

 private:
  const Options& options_;
  double best_ = std::numeric_limits<double>::infinity();
  std::uint64_t stalls_ = 0;
};

struct Job {
  const Options& options;
  ThreadPool& pool;
  const Hooks& hooks;
  Learnt& learnt;
  Examples examples;
  std::vector<RowIndex> rows;
  std::vector<RowIndex> held_rows;
  std::size_t merged_rows = 0;  ///< Left out of `rows`, since their weight has gone to a twin.
  bool stopped_by_caller = false;

  const Model& model() const { return *learnt.trained.model; }
  std::span<float> weights() { return learnt.trained.weights; }

  /// Conditions the features, if they need it. The weights are not converted.
  void condition(double l2);

  /// Takes an epoch's figures and the weights, and says whether to stop.
  using StopTest = std::function<bool(const Epoch&, std::span<const float>)>;

  /// Runs the trainer from the present weights, and adds to the history. With `keep_best`, it ends
  /// on the epoch that did best on the held-out rows. Throws Error on divergence.
  TrainerSummary descend(const Method& method, const StopTest& stop = {}, bool keep_best = false);
};

/// In scikit-learn's words, since the library's names of options mean nothing to its users.
[[noreturn]] void report_divergence(const Options& options);

}  // namespace schuss::estimator
