#include "schuss/preprocess/label_encoder.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_map>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/data/label_sets.h"
#include "schuss/data/long_labels.h"
#include "schuss/data/population.h"
#include "schuss/data/stored.h"
#include "schuss/preprocess/class_names.h"
#include "schuss/preprocess/figures.h"
#include "schuss/preprocess/label_words.h"
#include "schuss/preprocess/tags.h"
#include "schuss/preprocess/task_guess.h"

namespace schuss {
namespace {

constexpr std::array kTaskNames = {"classification", "regression", "clustering", "tagging"};

// Numbers come as text if the file's first rows had none, if they have percent signs, or if they
// are too long for a double. Long ones that repeat are codes.
Labels numbers_where_meant(const Dataset& data, std::size_t rows) {
  const Labels& labels = *data.labels;
  const auto& fields = data.layout.fields;
  const bool numeric = std::ranges::any_of(labels.names, is_long_integer)
                           ? 2 * labels.names.size() > rows
                           : std::ranges::count(fields, FileLayout::Role::kNumberLabel,
                                                &FileLayout::Field::role) > 0;
  if (labels.names.empty() || !numeric) return labels;
  if (are_versions(std::vector<std::string_view>(labels.names.begin(), labels.names.end())))
    return labels;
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

Task guessed_task(const Dataset& data, std::span<const RowIndex> rows,
                  std::vector<std::string>& doubts) {
  const Labels labels = numbers_where_meant(data, rows.size());
  if (!labels.names.empty()) return Task::kClassification;
  const TaskGuess guess = guess_task(labels, data, rows);
  if (guess.doubtful) {
    doubts.push_back(
        labels_called(labels.name) +
        (guess.task == Task::kRegression
             ? " are taken as amounts; if they name classes, give --task classification"
             : " are taken as classes; if they are amounts, give --task regression"));
  }
  return guess.task;
}

// The fewest labels that a row has, up to 1. None unless the rows have sets.
std::optional<std::size_t> least_labels_in(const Labels& labels, std::span<const RowIndex> rows) {
  if (!has_label_sets(labels)) return std::nullopt;
  const std::string empty = label_set_name({});
  const auto has_none = [&](RowIndex row) {
    return labels.names[static_cast<std::size_t>(labels.values[row])] == empty;
  };
  return std::ranges::any_of(rows, has_none) ? 0 : 1;
}

}  // namespace

LabelEncoder LabelEncoder::learn(const Dataset& data, std::span<const RowIndex> rows,
                                 std::optional<Task> task, std::vector<std::string>& doubts) {
  LabelEncoder encoder;
  if (task == Task::kClustering) return encoder;
  encoder.name_ = data.labels->name;
  encoder.task_ = task ? *task : guessed_task(data, rows, doubts);
  if (encoder.task_ == Task::kTagging) encoder.classes_ = learn_tags(data, rows);
  if (encoder.task_ == Task::kRegression) encoder.learn_targets(data, rows);
  if (encoder.task_ != Task::kClassification) return encoder;
  encoder.learn_classes(data, rows, task.has_value());
  if (auto doubt = doubt_about_lists(data, encoder.classes_)) doubts.push_back(std::move(*doubt));
  const auto is_rounded = [](const std::string& name) {
    return std::abs(to_number(name).value_or(0)) >= 0x1p53;
  };
  if (data.labels->names.empty() && std::ranges::any_of(encoder.classes_, is_rounded)) {
    doubts.push_back(labels_called(encoder.name_) +
                     " have been rounded to 16 digits, so classes may have merged; give them as "
                     "text");
  }
  return encoder;
}

void LabelEncoder::learn_classes(const Dataset& data, std::span<const RowIndex> rows,
                                 bool demanded) {
  if (data.labels->are_classes) {
    classes_ = data.labels->names;
    return;
  }
  classes_ = class_names(*data.labels, rows);
  least_labels_ = least_labels_in(*data.labels, rows);
  if (is_multi_label()) {
    if (classes_.size() >= 2) return;
    throw Error("{}: the lists of labels must have two or more labels among them, but have {}",
                data.source, classes_.size());
  }
  if (classes_.size() < 2) {
    throw Error(
        "{}: every training row has the label {}; one class only is nothing to learn from, so "
        "check --label or the data",
        data.source, quote(classes_.front()));
  }
  // One picture of each class is little to learn from, but no sign of a wrong column.
  if (demanded && std::holds_alternative<Images>(data.features)) return;
  if (rows.size() >= 20 && 10 * classes_.size() > 9 * rows.size()) {
    throw Error(
        "{}: nearly every row has a label of its own, such as {}, so there are no classes to "
        "learn; name the target with --label or, for amounts, choose a model for regression",
        data.source, quote(classes_.front()));
  }
}

std::vector<std::string> LabelEncoder::take_in_classes(const Dataset& data,
                                                       std::span<const RowIndex> rows) {
  const Labels& labels = *data.labels;
  if (has_label_sets(labels) && !is_multi_label()) {
    throw Error("{} has several labels to a row, but the model gives one; train afresh",
                data.source);
  }
  if (task_ != Task::kClassification || (labels.are_classes && labels.names.empty())) return {};
  std::vector<std::string> added = labels.are_classes ? labels.names : class_names(labels, rows);
  const std::size_t met = added.size();
  ClassFinder find(classes_);
  std::erase_if(added, [&](const std::string& name) {
    return labels.are_classes ? std::ranges::count(classes_, name) > 0
                              : find(name) != kUnknownClass;
  });
  if (added.empty()) return {};
  if (added.size() == met && met > 1) {
    throw Error(
        "{}: none of its labels, such as {}, is a class of the model, such as {}; check --label, "
        "or train afresh",
        data.source, quote(added.front()), quote(classes_.front()));
  }

  std::vector<std::string> all = classes_;
  all.insert(all.end(), added.begin(), added.end());
  std::ranges::sort(all);
  if (labels.names.empty() || is_multi_label()) sort_if_numbers(all);
  if (labels.are_classes) all = labels.names;
  if (!class_weights_.empty()) {
    std::vector<float> weights(all.size(), 1);
    for (std::size_t i = 0; i < classes_.size(); ++i)
      weights[std::ranges::find(all, classes_[i]) - all.begin()] = class_weights_[i];
    class_weights_ = std::move(weights);
  }
  classes_ = std::move(all);
  return added;
}

void LabelEncoder::learn_class_weights(const Dataset& data, std::span<const RowIndex> rows,
                                       std::span<const std::string> entries) {
  if (task_ != Task::kClassification) {
    throw Error(
        "--class-weights applies to classification only; if the labels name classes, give --task "
        "classification");
  }
  if (is_multi_label())
    throw UsageError("--class-weights needs one label to a row; lower --threshold to find more");
  class_weights_.assign(classes_.size(), 1);
  if (entries.size() == 1 && entries[0] == "balanced") {
    // A model that trains on with new data may meet other classes, and only some of its own.
    std::vector<double> totals(classes_.size());
    const auto add = [&](const Dataset& part, std::span<const RowIndex> own_rows) {
      const Buffer<std::int32_t> classes = classes_of(*part.labels);
      for (const RowIndex row : own_rows) {
        if (classes[row] == kUnknownClass) continue;
        totals[classes[row]] += part.weight(row);
      }
    };
    if (data.population) {
      data.population->for_each_part([&](const Dataset& part) { add(part, rows_of_part(part)); });
    } else {
      add(data, rows);
    }
    const auto met = static_cast<double>(std::ssize(totals) - std::ranges::count(totals, 0.0));
    const double mean = std::accumulate(totals.begin(), totals.end(), 0.0) / met;
    for (std::size_t i = 0; i < totals.size(); ++i) {
      if (totals[i] > 0) class_weights_[i] = mean / totals[i];
    }
    return;
  }
  ClassFinder find(classes_);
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
  ClassFinder find(classes_);
  std::vector<std::int32_t> class_of_name;
  class_of_name.reserve(labels.names.size());
  for (const std::string& name : labels.names) {
    std::int32_t& found = class_of_name.emplace_back(kUnknownClass);
    for (const std::string_view label : labels_in(name)) found = std::max(found, find(label));
  }
  Buffer<std::int32_t> classes(labels.values.size());
  for (std::size_t row = 0; row < classes.size(); ++row) {
    const double value = labels.values[row];
    if (std::isnan(value)) continue;
    classes[row] =
        labels.names.empty() ? find(value) : class_of_name.at(static_cast<std::size_t>(value));
  }
  return classes;
}

void LabelEncoder::apply_sets(const Dataset& data, Examples& examples,
                              std::vector<std::string>& notices) const {
  const Labels labels = data.labels->names.empty() ? split_labels(*data.labels, " ") : *data.labels;
  ClassFinder find(classes_);
  std::unordered_map<std::string_view, std::int32_t> found;
  std::string_view an_unknown;
  std::vector<std::vector<std::int32_t>> sets(labels.names.size() + 1);  // The last is for NaN.
  for (std::size_t code = 0; code < labels.names.size(); ++code) {
    std::vector<std::int32_t>& set = sets[code];
    for (const std::string_view label : labels_in(labels.names[code])) {
      const auto [place, is_new] = found.try_emplace(label);
      if (is_new) place->second = find(label);
      if (place->second == kUnknownClass && an_unknown.empty()) an_unknown = label;
      set.push_back(place->second);
    }
    std::ranges::sort(set);
    set.erase(std::unique(std::ranges::upper_bound(set, kUnknownClass), set.end()), set.end());
  }
  const auto set_of = [&](std::size_t row) -> const std::vector<std::int32_t>& {
    const double code = labels.values[row];
    return std::isnan(code) ? sets.back() : sets[static_cast<std::size_t>(code)];
  };
  Buffer<std::uint64_t> starts(data.rows() + 1);
  for (std::size_t row = 0; row < data.rows(); ++row)
    starts[row + 1] = starts[row] + set_of(row).size();
  Buffer<std::int32_t> all(starts[data.rows()]);
  Buffer<std::int32_t> classes(data.rows());
  std::size_t unknown = 0;
  for (std::size_t row = 0; row < data.rows(); ++row) {
    const std::vector<std::int32_t>& set = set_of(row);
    if (set.empty()) continue;
    std::ranges::copy(set, &all[starts[row]]);
    classes[row] = std::max(set.back(), 0);
    unknown += set.front() == kUnknownClass ? 1 : 0;
  }
  examples.classes = std::move(classes);
  examples.label_sets = {std::move(starts), std::move(all)};
  if (unknown > 0) notices.push_back(unseen_labels_notice(data, name_, an_unknown, unknown));
}

void LabelEncoder::apply(const Dataset& data, Examples& examples,
                         std::vector<std::string>& notices) const {
  examples.weights = data.weights;
  if (task_ == Task::kClustering || !data.labels) return;
  if (task_ == Task::kTagging) {
    return apply_tags(classes_, data, std::get<Sequences>(examples.features), notices);
  }
  const Labels& labels = *data.labels;
  if (labels.are_classes) {
    Buffer<std::int32_t> classes(labels.values.size());
    std::ranges::transform(labels.values, classes.begin(),
                           [](double c) { return static_cast<std::int32_t>(c); });
    examples.classes = std::move(classes);
    return;
  }
  if (task_ == Task::kRegression) {
    examples.targets = targets_of(data, notices);
  } else if (is_multi_label()) {
    apply_sets(data, examples, notices);
  } else {
    examples.classes = classes_of(labels);
    if (has_label_sets(labels)) {
      notices.push_back(data.source +
                        ": the model gives one label to a row, so of several only one counts");
    }
  }

  const auto& classes = examples.classes;
  if (const auto unknown = std::count(classes.begin(), classes.end(), kUnknownClass)) {
    const auto row = std::find(classes.begin(), classes.end(), kUnknownClass) - classes.begin();
    notices.push_back(unseen_labels_notice(data, name_, label_text(labels, row), unknown));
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
    return fmt::format("the target, a number with mean {} and deviation {:.4g}",
                       fine_enough(origin_ + moments_.mean, moments_.deviation, 4),
                       moments_.deviation);
  }
  if (is_multi_label())
    return fmt::format("the target, {} labels, of which a row may have several",
                       with_commas(classes_.size()));
  return fmt::format("the target, {} classes{}", with_commas(classes_.size()),
                     class_weights_.empty() ? "" : ", weighted");
}

Json LabelEncoder::to_json() const {
  Json json = {{"task", kTaskNames.at(static_cast<std::size_t>(task_))}, {"name", name_}};
  if (!classes_.empty()) json["classes"] = classes_;
  if (least_labels_) json["least_labels"] = *least_labels_;
  if (!class_weights_.empty()) json["class_weights"] = class_weights_;
  if (task_ == Task::kRegression) {
    json["mean"] = moments_.mean;
    json["deviation"] = moments_.deviation;
    if (origin_ != 0) json["origin"] = origin_;
    if (percent_) {
      json["percent_signs"] = percent_->signs;
      json["typical"] = percent_->typical;
      json["largest"] = percent_->largest;
    }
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
    if (json.contains("origin")) encoder.origin_ = stored::number(json, "origin");
    if (json.contains("percent_signs")) {
      encoder.percent_ = {json.at("percent_signs").get<bool>(), stored::number(json, "typical"),
                          stored::number(json, "largest")};
    }
  }
  if (encoder.task_ == Task::kRegression || encoder.task_ == Task::kClustering) return encoder;
  json.at("classes").get_to(encoder.classes_);
  const std::size_t count = encoder.classes_.size();
  stored::require(count >= 2 && count <= limits::kClasses, "classes");
  if (json.contains("least_labels")) {
    encoder.least_labels_ = stored::count(json, "least_labels", 0, 1);
    stored::require(encoder.task_ == Task::kClassification, "task");
  } else if (json.contains("class_weights")) {
    encoder.class_weights_ = stored::numbers<float>(json, "class_weights", count);
    for (const float weight : encoder.class_weights_) stored::require(weight >= 0, "class_weights");
  }
  return encoder;
}

}  // namespace schuss
