// A family turns the text of --model into a Model, and knows how to train it without tuning.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "schuss/base/option.h"
#include "schuss/models/model.h"
#include "schuss/preprocess/preprocessor.h"

namespace schuss {

namespace sparse_linear {
struct Recipe;
}

/// family.cpp says what each field means. A field left unset is for the family to choose.
struct ModelOptions {
  std::optional<std::string> model;
  std::optional<double> label_smoothing;
  std::optional<std::uint64_t> shift;
  std::optional<double> flip;
  std::optional<std::string> precision;
  std::optional<std::uint64_t> clusters;
  std::optional<double> huber_delta;
  std::optional<std::uint64_t> starts;
  std::optional<std::string> seeding;
  std::optional<std::uint64_t> seeding_rows;

  /// Not an option: `recommend` sets it, so that the textbook method still starts from zero.
  bool start_at_mean = false;
  /// Nor is this: it keeps a linear model's biases at zero.
  bool no_bias = false;
  /// Nor these: see Model::support, and what `recommend` adds to the training of such a model.
  Array<std::uint32_t> support = {};
  std::shared_ptr<const sparse_linear::Recipe> recipe = nullptr;
  /// Nor this: `recommend` sets it to the rows in an epoch, so that `flip` can alternate.
  std::size_t epoch_rows = 0;
};

OptionGroup describe(ModelOptions& options);

/// Is called with each part of some rows in turn.
using PartVisitor = std::function<void(const Examples&, std::span<const RowIndex>)>;

/// What a model must fit.
struct Problem {
  Task task;
  Shape input;
  std::size_t classes = 0;
  TargetMoments targets;
  std::size_t pair_features = 0;  ///< See Sequences.
  std::vector<Field> fields;      ///< Empty unless rows are encoded as fields.
  double cases = 0;               ///< See Preprocessor.
  std::size_t sampled_from = 0;   ///< All the training rows, if `recommend` sees only a sample.
  /// Whether the examples' scaling is a Preconditioner's, so that penalties are in other units.
  bool preconditioned = false;
  bool has_start = false;  ///< Whether the run starts from weights that the caller gives.
  Regression regression;
  bool multi_label = false;
  /// Goes through all the training rows, where `recommend` sees a sample. It may be null even so.
  std::function<void(const PartVisitor&)> for_each_part = nullptr;
  bool is_transfer = false;  ///< Whether the input comes from a pretrained network's frozen layers.

  /// For a model with a score for each class.
  std::size_t scores() const { return task == Task::kRegression ? regression.scores() : classes; }
  std::size_t row_count(std::span<const RowIndex> rows) const {
    return std::max(sampled_from, rows.size());
  }
};

/// The rows that have come so far, in a stream whose length is not known. These are means over
/// them.
struct StreamProfile {
  double squared_norm = 1;  ///< Of a row's scaled features.
  double non_zeros = 1;
  double weight = 1;
  double features = 1;       ///< At most so many have been other than zero in any row.
  double target_spread = 0;  ///< A deviation that outliers hardly move, or 0 if it is unknown.
};

class Family {
 public:
  virtual ~Family() = default;

  virtual bool knows(std::string_view spec) const = 0;

  /// The task that the spec demands. Without one, the labels decide.
  virtual std::optional<Task> task(std::string_view spec) const = 0;

  /// Whether its models take a table as Fields, and not as features.
  virtual bool takes_fields() const { return false; }

  /// Whether they take rows with several labels.
  virtual bool takes_label_sets() const { return false; }

  /// Fills in options that only a short run can settle. It comes before `recommend`, unless the run
  /// is only being checked or resumed.
  virtual void run_trials(const Problem& /*problem*/, const Examples& /*examples*/,
                          std::span<const RowIndex> /*rows*/, ModelOptions& /*model*/,
                          const TrainerOptions& /*trainer*/, ThreadPool& /*pool*/) const {}

  /// Fills in options that the user left unset. `model.model` may be unset too.
  ///
  /// An optimizer named together with a rate means the textbook method, so nothing may be added to
  /// it: no schedule, averaging, smoothing or augmentation. A penalty that is part of the model, as
  /// a linear model's is, stays.
  virtual void recommend(const Problem& problem, const Examples& examples,
                         std::span<const RowIndex> rows, ModelOptions& model,
                         TrainerOptions& trainer) const = 0;

  /// The same for rows that come a part at a time, of which `rows` are the latest. It sets a rate,
  /// and is asked again whenever the stream has doubled. By default the method is Adam.
  virtual void recommend_online(const Problem& problem, const Examples& examples,
                                std::span<const RowIndex> rows, const StreamProfile& stream,
                                ModelOptions& model, TrainerOptions& trainer) const;

  /// Throws Error if the model does not fit the problem. When a model file is opened, the only
  /// options set are `model` and `support`, to what the Model gave.
  virtual std::unique_ptr<Model> make(const Problem& problem,
                                      const ModelOptions& options) const = 0;

  /// The names of the ModelOptions, other than "model", that it honours. The rest are refused.
  virtual std::vector<std::string_view> options(std::string_view spec) const = 0;
};

}  // namespace schuss
