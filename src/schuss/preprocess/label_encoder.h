// Turns labels into classes or regression targets, and gives each row its weight.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/data/dataset.h"
#include "schuss/data/examples.h"
#include "schuss/preprocess/options.h"
#include "schuss/preprocess/percentages.h"

namespace schuss {

/// The mean and standard deviation of the training targets.
struct TargetMoments {
  double mean = 0;
  double deviation = 1;
};

class LabelEncoder {
 public:
  /// Each of `rows` has a label, unless the task is clustering. With no task given it is guessed,
  /// and `doubts` gets a notice if the other one is plausible too.
  static LabelEncoder learn(const Dataset& data, std::span<const RowIndex> rows,
                            std::optional<Task> task, std::vector<std::string>& doubts);
  /// `entries` are those of --class-weights, and each of `rows` has a label.
  void learn_class_weights(const Dataset& data, std::span<const RowIndex> rows,
                           std::span<const std::string> entries);

  /// Adds the classes of `rows` that it lacks, and returns their names.
  std::vector<std::string> take_in_classes(const Dataset& data, std::span<const RowIndex> rows);

  static LabelEncoder from_json(const Json& json);
  Json to_json() const;

  /// Fills the classes or targets of `examples`, and their weights. A row without a label gets
  /// weight 0.
  void apply(const Dataset& data, Examples& examples, std::vector<std::string>& notices) const;

  Task task() const { return task_; }
  const std::string& name() const { return name_; }
  const std::vector<std::string>& classes() const { return classes_; }
  /// See Preprocessor.
  bool is_multi_label() const { return least_labels_.has_value(); }
  std::size_t least_labels() const { return least_labels_.value_or(1); }
  const std::vector<float>& class_weights() const { return class_weights_; }
  /// See Preprocessor.
  double target_origin() const { return origin_; }
  void measure_targets_from_zero() { moments_.mean += std::exchange(origin_, 0); }
  TargetMoments target_moments() const { return moments_; }
  void set_target_moments(TargetMoments moments) { moments_ = moments; }
  std::string summary() const;

 private:
  void learn_targets(const Dataset& data, std::span<const RowIndex> rows);
  void learn_classes(const Dataset& data, std::span<const RowIndex> rows, bool demanded);
  Buffer<float> targets_of(const Dataset& data, std::vector<std::string>& notices) const;
  Buffer<std::int32_t> classes_of(const Labels& labels) const;
  void apply_sets(const Dataset& data, Examples& examples, std::vector<std::string>& notices) const;

  Task task_ = Task::kClustering;
  std::string name_;
  std::vector<std::string> classes_;
  std::vector<float> class_weights_;         ///< Empty if all are 1.
  std::optional<std::size_t> least_labels_;  ///< Set if rows have sets of labels.
  double origin_ = 0;
  TargetMoments moments_;
  std::optional<PercentStyle> percent_;  ///< Unknown in the files of release 0.1.0.
};

}  // namespace schuss
