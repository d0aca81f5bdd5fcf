// Turns labels into classes or regression targets, and gives each row its weight.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/data/dataset.h"
#include "schuss/data/examples.h"
#include "schuss/preprocess/options.h"

namespace schuss {

/// The mean and standard deviation of the training targets.
struct TargetMoments {
  double mean = 0;
  double deviation = 1;
};

class LabelEncoder {
 public:
  /// Each of `rows` has a label, unless the task is clustering.
  static LabelEncoder learn(const Dataset& data, std::span<const RowIndex> rows,
                            std::optional<Task> task);
  /// `entries` are those of --class-weights, and each of `rows` has a label.
  void learn_class_weights(const Dataset& data, std::span<const RowIndex> rows,
                           std::span<const std::string> entries);

  static LabelEncoder from_json(const Json& json);
  Json to_json() const;

  /// Fills the classes or targets of `examples`, and their weights. A row without a label gets
  /// weight 0.
  void apply(const Dataset& data, Examples& examples, std::vector<std::string>& notices) const;

  Task task() const { return task_; }
  const std::string& name() const { return name_; }
  const std::vector<std::string>& classes() const { return classes_; }
  TargetMoments target_moments() const { return moments_; }
  std::string summary() const;

 private:
  Buffer<std::int32_t> classes_of(const Labels& labels) const;

  Task task_ = Task::kClustering;
  std::string name_;
  std::vector<std::string> classes_;
  std::vector<float> class_weights_;  ///< Empty if all are 1.
  TargetMoments moments_;
};

}  // namespace schuss
