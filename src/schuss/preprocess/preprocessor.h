// All that is learnt from the training data before training, and kept in the model.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/base/thread_pool.h"
#include "schuss/data/dataset.h"
#include "schuss/data/examples.h"
#include "schuss/preprocess/field.h"
#include "schuss/preprocess/growth.h"
#include "schuss/preprocess/label_encoder.h"
#include "schuss/preprocess/options.h"
#include "schuss/preprocess/regression.h"
#include "schuss/preprocess/source_column.h"

namespace schuss {

class FeatureEncoder;

/// The number of rows, or the sum of their weights if that is more. `weights` may be empty.
double count_cases(std::span<const float> weights, std::span<const RowIndex> rows);

class Preprocessor {
 public:
  /// Learns from `rows` only. Those of weight 0, or without a label, are as if absent. With no task
  /// given, it follows from the labels.
  static Preprocessor learn(const Dataset& data, std::span<const RowIndex> rows,
                            std::optional<Task> task, const PreprocessOptions& options,
                            ThreadPool& pool);

  /// One that also has the new classes of these rows, and a table's new columns and categories. All
  /// that this one has learnt stays, and its doubts say what is new. None if nothing is.
  std::optional<Preprocessor> grown(const Dataset& data, std::span<const RowIndex> rows,
                                    const PreprocessOptions& options, ThreadPool& pool) const;
  Growth growth_from(const Preprocessor& earlier) const;

  /// Replaces the weights of the classes, as --class-weights would set them for these rows.
  void learn_class_weights(const Dataset& data, std::span<const RowIndex> rows,
                           std::span<const std::string> entries);
  /// For a caller that has seen more targets since.
  void set_target_moments(TargetMoments moments) { labels_.set_target_moments(moments); }
  /// The JSON leaves out a pretrained network, so whoever stored that gives it back.
  void set_extractor(std::shared_ptr<const Extractor> extractor) {
    layout_.extractor = std::move(extractor);
  }

  /// Checks everything, and throws Error.
  static Preprocessor from_json(const Json& json, std::string_view vocabulary);
  Json to_json() const;
  /// The terms of each text column, or the names of a tagger's features: too many for JSON.
  std::string vocabulary() const;

  /// Gives one example for each row, with or without labels. Adds to `notices` what the reader had
  /// to tell, and counts of what training never saw.
  Examples apply(const Dataset& data, ThreadPool& pool, std::vector<std::string>& notices) const;

  /// Whether release 0.1.0 learnt it. Its readers rounded sparse and large matrices to floats.
  bool is_of_first_release() const { return of_first_release_; }

  /// How many cases a model of fields has learnt from, in all its training. Weights above 1 count.
  double cases() const { return cases_; }
  void add_cases(const Dataset& data, std::span<const RowIndex> rows);

  Task task() const { return labels_.task(); }
  /// {features, 1, 1} for matrices and tables.
  Shape input_shape() const;
  /// See Sequences.
  std::size_t pair_features() const;
  /// Empty unless that is the form of the examples.
  std::vector<Field> fields() const;
  /// Of the column of labels. Empty if it had none.
  const std::string& label_name() const { return labels_.name(); }
  /// Numbers in numeric order, or names sorted.
  const std::vector<std::string>& classes() const { return labels_.classes(); }
  /// Whether a row may have any number of them.
  bool is_multi_label() const { return labels_.is_multi_label(); }
  /// 0 if some training row had no class, and otherwise 1.
  std::size_t least_labels() const { return labels_.least_labels(); }
  /// Those of --class-weights. Empty if all are 1.
  const std::vector<float>& class_weights() const { return labels_.class_weights(); }
  /// A model's targets and scores are in the user's units, but measured from this origin. It is 0
  /// unless the labels lie so far from 0 that a float would blur them.
  double target_origin() const { return labels_.target_origin(); }
  /// Measured from that origin. A model may use these to scale its output.
  TargetMoments target_moments() const { return labels_.target_moments(); }
  /// A plain one, for any other task.
  const Regression& regression() const { return regression_; }
  /// For read_dataset, so that it reads later files as it read the training file.
  const FileLayout& layout() const { return layout_; }

  /// Under --scale none, what each feature is measured from. Empty if all are from 0.
  std::vector<double> feature_origins() const;
  std::string feature_name(std::size_t feature) const;
  /// The columns of the training table or matrix, with those that were left out. Images and
  /// sentences have none.
  std::size_t columns() const;
  SourceColumn column(std::size_t index) const;
  /// The one that a feature comes from.
  std::size_t column_of(std::size_t feature) const;
  /// A line for what was done with each column.
  std::vector<std::string> summary() const;
  /// Notices of the guesses that `learn` could have made the other way. A model file has none.
  const std::vector<std::string>& doubts() const { return doubts_; }

 private:
  FileLayout layout_;
  LabelEncoder labels_;
  Regression regression_;
  std::shared_ptr<const FeatureEncoder> features_;
  std::vector<std::string> doubts_;
  double cases_ = 0;
  bool of_first_release_ = false;
};

}  // namespace schuss
