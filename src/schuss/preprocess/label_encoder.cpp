#include "schuss/preprocess/label_encoder.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <unordered_map>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/data/stored.h"
#include "schuss/preprocess/tags.h"

namespace schuss {
namespace {

constexpr std::array kTaskNames = {"classification", "regression", "clustering", "tagging"};

// Whole numbers are classes up to the first count, and up to the second if they look like codes.
constexpr std::size_t kFewClasses = 20;
constexpr std::size_t kCodedClasses = 1000;

using LabelCounts = std::map<double, std::size_t>;

// Stops as soon as there are more than `most` distinct values.
LabelCounts count_labels(const Labels& labels, std::span<const RowIndex> rows, std::size_t most) {
  std::array<std::size_t, 256> small{};  // For -1 .. 254, which spares most rows a search.
  LabelCounts counts;
  for (const RowIndex row : rows) {
    const double value = labels.values[row];
    if (value >= -1 && value < 255 && value == static_cast<int>(value)) {
      ++small[static_cast<int>(value) + 1];
    } else if (++counts[value] == 1 && counts.size() > most) {
      break;
    }
  }
  for (std::size_t i = 0; i < small.size(); ++i) {
    if (small[i] > 0) counts[static_cast<double>(i) - 1] = small[i];
  }
  return counts;
}

// Class codes run from 0 or 1 without gaps, and none is rare. Counts and scores have thin tails.
Task task_suggested_by(const Labels& labels, std::span<const RowIndex> rows) {
  if (!labels.names.empty()) return Task::kClassification;
  const LabelCounts counts = count_labels(labels, rows, kCodedClasses);
  const std::size_t distinct = counts.size();
  if (distinct <= 2) return Task::kClassification;
  std::size_t rarest = rows.size();
  for (const auto& [value, count] : counts) {
    if (value != std::floor(value)) return Task::kRegression;
    rarest = std::min(rarest, count);
  }
  const double first = counts.begin()->first;
  const bool coded = (first == 0 || first == 1) && distinct <= kCodedClasses &&
                     counts.rbegin()->first - first + 1 == static_cast<double>(distinct) &&
                     rarest >= 5 && 4 * rarest * distinct >= rows.size();
  const bool few = distinct <= kFewClasses && 2 * distinct <= rows.size();
  return few || coded ? Task::kClassification : Task::kRegression;
}

// Labels that were read as text only because the file's first rows had none.
Labels numbers_where_meant(const Dataset& data) {
  const Labels& labels = *data.labels;
  const auto& fields = data.layout.fields;
  if (labels.names.empty() ||
      std::ranges::count(fields, FileLayout::Role::kNumberLabel, &FileLayout::Field::role) == 0) {
    return labels;
  }
  std::vector<double> numbers;
  for (const std::string& name : labels.names) {
    const std::optional<double> number = number_in_cell(name, '.');
    if (!number || is_padded_with_zeros(name)) return labels;
    numbers.push_back(*number);
  }
  Buffer<double> values(labels.values);
  for (double& value : values) {
    if (!std::isnan(value)) value = numbers[static_cast<std::size_t>(value)];
  }
  return {labels.name, std::move(values)};
}

std::string class_name_of(double value) { return fmt::format("{}", value + 0.0); }  // Never "-0".

std::vector<std::string> class_names(const Labels& labels, std::span<const RowIndex> rows) {
  const LabelCounts counts = count_labels(labels, rows, limits::kClasses);
  if (counts.size() > limits::kClasses) {
    throw Error("the labels have more than the limit of {} classes; is the label column right?",
                with_commas(limits::kClasses));
  }
  std::vector<std::string> names;
  if (labels.names.empty()) {
    for (const auto& entry : counts) names.push_back(class_name_of(entry.first));
    return names;
  }
  // Spellings of one class go by the commonest of them.
  std::map<std::string, std::pair<std::size_t, std::string>> commonest;
  for (const auto& [code, count] : counts) {
    const std::string& name = labels.names.at(static_cast<std::size_t>(code));
    auto& best = commonest[category_key(name)];
    best = std::max(best, {count, name});
  }
  for (const auto& entry : commonest) names.push_back(entry.second.second);
  std::sort(names.begin(), names.end());
  return names;
}

// Finds a class by its name, by another spelling of that, or by its value as a number.
class ClassFinder {
 public:
  explicit ClassFinder(std::span<const std::string> classes) {
    for (std::size_t i = 0; i < classes.size(); ++i) by_name_.emplace(category_key(classes[i]), i);
    for (std::size_t i = 0; i < classes.size(); ++i) {
      by_name_.emplace(loose_spelling(classes[i]), i);
      if (const auto number = to_number(classes[i])) by_number_.emplace(*number, i);
    }
  }

  std::int32_t operator()(double number) const {
    const auto found = by_number_.find(number);
    return found != by_number_.end() ? found->second : kUnknownClass;
  }

  std::int32_t operator()(std::string_view name) const {
    auto found = by_name_.find(category_key(name));
    if (found == by_name_.end()) found = by_name_.find(loose_spelling(name));
    if (found != by_name_.end()) return found->second;
    const auto number = to_number(name);
    return number ? (*this)(*number) : kUnknownClass;
  }

 private:
  std::unordered_map<std::string, std::int32_t> by_name_;
  std::map<double, std::int32_t> by_number_;
};

std::string label_text(const Labels& labels, std::size_t row) {
  const double value = labels.values[row];
  return labels.names.empty() ? class_name_of(value)
                              : labels.names.at(static_cast<std::size_t>(value));
}

Buffer<float> targets_of(const Dataset& data) {
  const Labels& labels = *data.labels;
  Buffer<float> targets(labels.values.size());
  for (std::size_t row = 0; row < targets.size(); ++row) {
    if (std::isnan(labels.values[row])) continue;
    const auto value =
        labels.names.empty() ? labels.values[row] : number_in_cell(label_text(labels, row), '.');
    if (!value || std::abs(*value) > std::numeric_limits<float>::max()) {
      throw Error(
          "{}: regression needs numbers within 3e38 as labels, but row {} has {}; name another "
          "--label, or choose a model for classes",
          data.source, row + 1, quote(label_text(labels, row)));
    }
    targets[row] = static_cast<float>(*value);
  }
  return targets;
}

TargetMoments moments_of(const Buffer<float>& targets, std::span<const RowIndex> rows) {
  const auto count = static_cast<double>(rows.size());
  double sum = 0;
  for (const RowIndex row : rows) sum += targets[row];
  const double mean = sum / count;
  double squares = 0;
  for (const RowIndex row : rows) squares += (targets[row] - mean) * (targets[row] - mean);
  return {mean, squares > 0 ? std::sqrt(squares / count) : 1};
}

}  // namespace

LabelEncoder LabelEncoder::learn(const Dataset& data, std::span<const RowIndex> rows,
                                 std::optional<Task> task) {
  LabelEncoder encoder;
  if (task != Task::kClustering) {
    encoder.name_ = data.labels->name;
    encoder.task_ = task ? *task : task_suggested_by(numbers_where_meant(data), rows);
  }
  if (encoder.task_ == Task::kTagging) encoder.classes_ = learn_tags(data, rows);
  if (encoder.task_ == Task::kRegression) encoder.moments_ = moments_of(targets_of(data), rows);
  if (encoder.task_ != Task::kClassification) return encoder;

  encoder.classes_ = class_names(*data.labels, rows);
  if (encoder.classes_.size() < 2) {
    throw Error(
        "{}: every training row has the label {}; one class only is nothing to learn from, so "
        "check --label or the data",
        data.source, quote(encoder.classes_.front()));
  }
  if (rows.size() >= 20 && 10 * encoder.classes_.size() > 9 * rows.size()) {
    throw Error(
        "{}: nearly every row has a label of its own, such as {}, so there are no classes to "
        "learn; name the target with --label or, for amounts, choose a model for regression",
        data.source, quote(encoder.classes_.front()));
  }
  return encoder;
}

void LabelEncoder::learn_class_weights(const Dataset& data, std::span<const RowIndex> rows,
                                       std::span<const std::string> entries) {
  if (task_ != Task::kClassification) {
    throw Error(
        "--class-weights applies to classification only; if the labels name classes, give --task "
        "classification");
  }
  class_weights_.assign(classes_.size(), 1);
  if (entries.size() == 1 && entries[0] == "balanced") {
    // A model that trains on with new data may meet other classes, and only some of its own.
    const Buffer<std::int32_t> classes = classes_of(*data.labels);
    std::vector<double> totals(classes_.size());
    for (const RowIndex row : rows) {
      if (classes[row] == kUnknownClass) continue;
      totals[classes[row]] += data.weights.empty() ? 1 : data.weights[row];
    }
    const auto met = static_cast<double>(std::ssize(totals) - std::ranges::count(totals, 0.0));
    const double mean = std::accumulate(totals.begin(), totals.end(), 0.0) / met;
    for (std::size_t i = 0; i < totals.size(); ++i) {
      if (totals[i] > 0) class_weights_[i] = mean / totals[i];
    }
    return;
  }
  const ClassFinder find(classes_);
  for (const std::string_view entry : entries) {
    const std::size_t sign = entry.rfind('=');
    const auto weight = sign != entry.npos ? to_number(trim(entry.substr(sign + 1))) : std::nullopt;
    if (!weight || *weight < 0 || *weight > std::numeric_limits<float>::max()) {
      throw UsageError("--class-weights must be balanced or a list of CLASS=WEIGHT, not {}",
                       quote(entry));
    }
    const std::string_view name = trim(entry.substr(0, sign));
    const std::int32_t found = find(name);
    if (found == kUnknownClass) {
      throw Error("--class-weights names {}, which is not a class of {}; its classes are {}",
                  quote(name), data.source, quote(join(classes_, ", ")));
    }
    class_weights_[found] = static_cast<float>(*weight);
  }
}

// Rows without a label get class 0.
Buffer<std::int32_t> LabelEncoder::classes_of(const Labels& labels) const {
  const ClassFinder find(classes_);
  std::vector<std::int32_t> class_of_name;
  class_of_name.reserve(labels.names.size());
  for (const std::string& name : labels.names) class_of_name.push_back(find(name));
  Buffer<std::int32_t> classes(labels.values.size());
  for (std::size_t row = 0; row < classes.size(); ++row) {
    const double value = labels.values[row];
    if (std::isnan(value)) continue;
    classes[row] =
        labels.names.empty() ? find(value) : class_of_name.at(static_cast<std::size_t>(value));
  }
  return classes;
}

void LabelEncoder::apply(const Dataset& data, Examples& examples,
                         std::vector<std::string>& notices) const {
  examples.weights = data.weights;
  if (task_ == Task::kClustering || !data.labels) return;
  if (task_ == Task::kTagging) {
    return apply_tags(classes_, data, std::get<Sequences>(examples.features), notices);
  }
  const Labels& labels = *data.labels;
  if (task_ == Task::kRegression) {
    examples.targets = targets_of(data);
  } else {
    examples.classes = classes_of(labels);
  }

  const auto& classes = examples.classes;
  if (const auto unknown = std::count(classes.begin(), classes.end(), kUnknownClass)) {
    const auto row = std::find(classes.begin(), classes.end(), kUnknownClass) - classes.begin();
    notices.push_back(fmt::format(
        "{}: labels not seen in training, such as {}, are in {} of {} rows", data.source,
        quote(label_text(labels, row)), with_commas(unknown), with_commas(data.rows())));
  }
  const auto unlabelled = std::count_if(labels.values.begin(), labels.values.end(),
                                        [](double value) { return std::isnan(value); });
  if (unlabelled > 0) {
    notices.push_back(fmt::format("{}: the label is missing in {} of {} rows, which do not count",
                                  data.source, with_commas(unlabelled), with_commas(data.rows())));
  }
  if (unlabelled == 0 && class_weights_.empty()) return;

  Buffer<float> weights(data.rows());
  for (RowIndex row = 0; row < weights.size(); ++row) {
    if (std::isnan(labels.values[row])) continue;
    const bool weighted = !class_weights_.empty() && classes[row] != kUnknownClass;
    weights[row] = examples.weight(row) * (weighted ? class_weights_[classes[row]] : 1);
  }
  examples.weights = std::move(weights);
}

std::string LabelEncoder::summary() const {
  if (task_ == Task::kRegression) {
    return fmt::format("the target, a number with mean {:.4g} and deviation {:.4g}", moments_.mean,
                       moments_.deviation);
  }
  return fmt::format("the target, {} classes{}", with_commas(classes_.size()),
                     class_weights_.empty() ? "" : ", weighted");
}

Json LabelEncoder::to_json() const {
  Json json = {{"task", kTaskNames.at(static_cast<std::size_t>(task_))}, {"name", name_}};
  if (!classes_.empty()) json["classes"] = classes_;
  if (!class_weights_.empty()) json["class_weights"] = class_weights_;
  if (task_ == Task::kRegression) {
    json["mean"] = moments_.mean;
    json["deviation"] = moments_.deviation;
  }
  return json;
}

LabelEncoder LabelEncoder::from_json(const Json& json) {
  LabelEncoder encoder;
  encoder.task_ = stored::choice<Task>(json, "task", kTaskNames);
  json.at("name").get_to(encoder.name_);
  if (encoder.task_ == Task::kRegression) {
    encoder.moments_ = {stored::number(json, "mean"), stored::number(json, "deviation")};
    stored::require(encoder.moments_.deviation > 0, "deviation");
  }
  if (encoder.task_ == Task::kRegression || encoder.task_ == Task::kClustering) return encoder;
  json.at("classes").get_to(encoder.classes_);
  const std::size_t count = encoder.classes_.size();
  stored::require(count >= 2 && count <= limits::kClasses, "classes");
  if (json.contains("class_weights")) {
    encoder.class_weights_ = stored::numbers<float>(json, "class_weights", count);
    for (const float weight : encoder.class_weights_) stored::require(weight >= 0, "class_weights");
  }
  return encoder;
}

}  // namespace schuss
