// Learning from rows that come a part at a time, with no end in sight.
//
// The first parts say little about the rest. So the learner keeps running moments of the features
// and the targets, and reviews its choices whenever the rows have doubled, or a part is unlike all
// before it. A new scaling converts the weights, so that the model keeps what it has learnt.
#pragma once

#include <functional>
#include <limits>
#include <optional>

#include "schuss/pipeline/online/trainer.h"
#include "schuss/pipeline/setup.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {

/// What an OnlineLearner remembers of its last review, and of the targets.
struct OnlineNotes {
  StreamProfile profile;
  double rows_at_review = 0;
  double largest_scaled = 0;  ///< The size that a scaled value must far exceed to cause a review.
  double clip = 0;            ///< 0 for none.

  // For a spread of the targets that outliers hardly move.
  double first_median = std::numeric_limits<double>::quiet_NaN();
  double gaps = 0;      ///< A count of distances from that.
  double log_gaps = 0;  ///< The sum of their logarithms.

  double target_rows = 0;
  double target_mean = 0;
  double target_squares = 0;  ///< Of their distances from the mean.
};

class OnlineLearner {
 public:
  using OnStart = std::function<void(const TrainedModel&, const TrainOptions&)>;

  /// `trained` has a preprocessor. If it has no model yet, that follows from the first part.
  /// `on_start` is called whenever choices have been made. Throws UsageError for an option that
  /// needs to know the length of the run.
  OnlineLearner(TrainedModel trained, TrainOptions options, TrainingState state, OnlineNotes notes,
                OnStart on_start);

  /// Makes one pass over `rows`, and returns the mean of the losses met. If it diverges it returns
  /// nothing, and the model is as it was.
  std::optional<double> learn(const Examples& examples, std::vector<RowIndex> rows,
                              ThreadPool& pool, const std::function<void()>& poll);

  /// It is there once a part has been learnt.
  OnlineTrainer& trainer() { return *trainer_; }
  /// See OnlineTrainer.
  bool check_weights() { return !trainer_ || trainer_->check_weights(); }

  const Preprocessor& preprocessor() const { return trained_.preprocessor; }
  /// Null until it is known.
  const Model* architecture() const { return trained_.model.get(); }
  TrainedModel model();
  const TrainingState& state();
  const OnlineNotes& notes() const { return notes_; }

 private:
  bool take_in_features(const Examples& examples, std::span<const RowIndex> rows);
  std::optional<TargetMoments> take_in_targets(const Examples& examples,
                                               std::span<const RowIndex> rows);
  void take_in_gaps(const Examples& examples, std::span<const RowIndex> rows);
  void review_scaling(const Examples& examples);
  void restate_targets(TargetMoments moments);
  void forget_optimizer();
  void start_trainer(const Examples& examples, std::span<const RowIndex> rows, ThreadPool& pool);

  TrainedModel trained_;  // Its weights are those from before the trainer started.
  TrainOptions options_;
  TrainingState state_;
  OnlineNotes notes_;
  OnStart on_start_;
  std::optional<OnlineTrainer> trainer_;
};

}  // namespace schuss
