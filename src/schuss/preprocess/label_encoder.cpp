#include "schuss/preprocess/label_encoder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/data/label_sets.h"
#include "schuss/data/long_labels.h"
#include "schuss/data/population.h"
#include "schuss/data/stored.h"
#include "schuss/preprocess/figures.h"
#include "schuss/preprocess/respelling.h"
#include "schuss/preprocess/table/number_sample.h"
#include "schuss/preprocess/tags.h"
#include "schuss/preprocess/task_guess.h"

namespace schuss {
namespace {

constexpr std::array kTaskNames = {"classification", "regression", "clustering", "tagging"};

PercentSigns percent_signs_of(const Labels& labels) {
  const auto has_sign = [](const std::string& name) { return name.find('%') != name.npos; };
  if (std::ranges::none_of(labels.names, has_sign)) return nullptr;
  return [&labels, has_sign](std::size_t row) {
    const double code = labels.values[row];
    return !std::isnan(code) && has_sign(labels.names[static_cast<std::size_t>(code)]);
  };
}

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

std::string labels_called(const std::string& name) {
  return name.empty() ? "the labels" : "the labels in " + quote(name);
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

void check_class_count(std::size_t count) {
  if (count <= limits::kClasses) return;
  throw Error("the labels have more than the limit of {} classes; is the label column right?",
              with_commas(limits::kClasses));
}

void sort_if_numbers(std::vector<std::string>& names) {
  if (std::ranges::all_of(names, [](auto& name) { return to_number(name).has_value(); }))
    std::ranges::stable_sort(names, {}, [](const std::string& name) { return to_number(name); });
}

// How many of the rows have each of the labels' names.
std::vector<std::size_t> name_counts(const Labels& labels, std::span<const RowIndex> rows) {
  std::vector<std::size_t> counts(labels.names.size());
  for (const RowIndex row : rows) ++counts.at(static_cast<std::size_t>(labels.values[row]));
  return counts;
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

std::vector<std::string> class_names(const Labels& labels, std::span<const RowIndex> rows) {
  std::vector<std::string> names;
  if (labels.names.empty()) {
    const LabelCounts counts = count_labels(labels, rows, limits::kClasses);
    check_class_count(counts.size());
    for (const auto& entry : counts) names.push_back(class_name_of(entry.first));
    return names;
  }
  const std::vector<std::size_t> counts = name_counts(labels, rows);
  std::unordered_map<std::string_view, std::size_t> spellings;
  for (std::size_t code = 0; code < counts.size(); ++code) {
    if (counts[code] == 0) continue;
    for (const std::string_view name : labels_in(labels.names[code]))
      spellings[name] += counts[code];
    check_class_count(spellings.size());
  }
  // A class is named by the commonest of its spellings.
  std::map<std::string, std::pair<std::size_t, std::string>> commonest;
  for (const auto& [name, count] : spellings) {
    auto& best = commonest[category_key(name)];
    best = std::max(best, {count, std::string(name)});
  }
  for (const auto& entry : commonest) names.push_back(entry.second.second);
  std::sort(names.begin(), names.end());
  if (has_label_sets(labels)) sort_if_numbers(names);
  return names;
}

// Finds a class by its name, by another spelling of that, or by its value as a number.
class ClassFinder {
 public:
  explicit ClassFinder(std::span<const std::string> classes) : classes_(classes) {
    for (std::size_t i = 0; i < classes.size(); ++i) by_name_.emplace(category_key(classes[i]), i);
    for (std::size_t i = 0; i < classes.size(); ++i)
      by_name_.emplace(loose_spelling(classes[i]), i);
  }

  std::int32_t operator()(double number) {
    const auto [found, added] = by_number_.try_emplace(number);
    if (added) found->second = (*this)(class_name_of(number));
    return found->second;
  }

  std::int32_t operator()(std::string_view name) {
    auto found = by_name_.find(category_key(name));
    if (found == by_name_.end()) found = by_name_.find(loose_spelling(name));
    if (found != by_name_.end()) return found->second;
    if (!respellings_) respellings_.emplace(classes_);
    const std::vector<std::uint32_t> candidates = respellings_->candidates(name);
    return candidates.size() == 1 ? static_cast<std::int32_t>(candidates[0]) : kUnknownClass;
  }

 private:
  std::span<const std::string> classes_;
  std::unordered_map<std::string, std::int32_t> by_name_;
  std::map<double, std::int32_t> by_number_;
  std::optional<Respellings> respellings_;
};

std::string label_text(const Labels& labels, std::size_t row) {
  const double value = labels.values[row];
  if (labels.names.empty()) return class_name_of(value);
  return fmt::format("{}",
                     fmt::join(labels_in(labels.names.at(static_cast<std::size_t>(value))), ", "));
}

// Cells such as a|b are lists, if their parts are far fewer than the cells' distinct values.
std::optional<char> likely_separator(std::span<const std::string> classes) {
  for (const char separator : {',', '|', ';'}) {
    const auto has_it = [=](const std::string& name) { return name.find(separator) != name.npos; };
    if (std::ranges::none_of(classes, has_it)) continue;
    const Labels sets = split_labels({"", {}, {classes.begin(), classes.end()}}, {&separator, 1});
    std::set<std::string_view> parts;
    for (const std::string& name : sets.names) {
      for (const std::string_view part : labels_in(name)) parts.insert(part);
    }
    if (4 * parts.size() <= 3 * classes.size()) return separator;
  }
  return std::nullopt;
}

// If the classes look like lists that were not taken apart.
std::optional<std::string> doubt_about_lists(const Dataset& data,
                                             std::span<const std::string> classes) {
  const std::optional<char> separator = likely_separator(classes);
  if (!separator) return std::nullopt;
  if (data.layout.lines) {
    return fmt::format("{}: many labels have '{}' in them; to end a label there, put a space",
                       data.source, *separator);
  }
  if (has_label_sets(*data.labels) && data.layout.label_separator.empty()) return std::nullopt;
  return fmt::format(
      "{} {}; if they are lists, give --label-separator '{}'", labels_called(data.labels->name),
      has_label_sets(*data.labels) ? fmt::format("still have '{}' in them", *separator)
                                   : "are taken as one class each",
      *separator);
}

std::string unseen_labels_notice(const Dataset& data, const std::string& column,
                                 std::string_view example, std::size_t rows) {
  return fmt::format("{}: labels not seen in training{}, such as {}, are in {} of {} rows",
                     data.source, column.empty() ? "" : " for " + quote(column), quote(example),
                     with_commas(rows), with_commas(data.rows()));
}

Array<double> amounts_of(const Dataset& data) {
  const Labels& labels = *data.labels;
  const auto checked = [&](std::optional<double> value, std::size_t row) {
    if (value && std::abs(*value) <= std::numeric_limits<float>::max()) return *value;
    throw Error(
        "{}: regression needs numbers within 3e38 as labels, but row {} has {}; name another "
        "--label, or choose a model for classes",
        data.source, row + 1, quote(label_text(labels, row)));
  };
  Buffer<double> amounts(labels.names.empty() ? 0 : labels.values.size());
  for (std::size_t row = 0; row < labels.values.size(); ++row) {
    const double value = labels.values[row];
    if (!labels.names.empty()) {
      amounts[row] =
          std::isnan(value) ? value : checked(number_in_cell(label_text(labels, row), '.'), row);
    } else if (!std::isnan(value)) {
      checked(value, row);
    }
  }
  return labels.names.empty() ? labels.values : std::move(amounts);
}

// Floats resolve 1e-7 of a value. So targets that lie hundreds of times further from 0 than from
// each other are measured from their median. Outliers move neither that nor the typical distance.
double origin_for(std::span<const double> amounts, std::span<const RowIndex> rows) {
  constexpr double kFarFromZero = 256;
  std::vector<double> values;
  for (const RowIndex row : spread_sample(rows, 1001)) values.push_back(amounts[row]);
  const auto middle_value = [&] {
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return values.empty() ? 0 : *middle;
  };
  const double median = middle_value();
  for (double& value : values) value = std::abs(value - median);
  std::erase(values, 0.0);
  return std::abs(median) > kFarFromZero * middle_value() ? median : 0;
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

void LabelEncoder::learn_targets(const Dataset& data, std::span<const RowIndex> rows) {
  Array<double> amounts = amounts_of(data);
  const PercentSigns has_sign = percent_signs_of(*data.labels);
  percent_ = PercentStyle::of(amounts, has_sign);
  std::string doubt;  // Applying the encoder will tell of it.
  if (percent_->signs) amounts = percent_->adopt(amounts, has_sign, doubt);
  origin_ = origin_for(amounts, rows);
  const auto weight = [&](RowIndex row) { return data.weights.empty() ? 1.0 : data.weights[row]; };
  double count = 0;
  double sum = 0;
  double largest = 0;
  for (const RowIndex row : rows) {
    count += weight(row);
    sum += weight(row) * (amounts[row] - origin_);
    largest = std::max(largest, std::abs(amounts[row]));
  }
  percent_->largest = std::max(percent_->largest, largest);
  const double mean = sum / count;
  double squares = 0;
  for (const RowIndex row : rows) {
    const double gap = amounts[row] - origin_ - mean;
    squares += weight(row) * gap * gap;
  }
  moments_ = {mean, squares > 0 ? std::sqrt(squares / count) : 1};
  percent_->typical = std::hypot(origin_ + mean, std::sqrt(squares / count));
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

// Rows without a label get 0.
Buffer<float> LabelEncoder::targets_of(const Dataset& data,
                                       std::vector<std::string>& notices) const {
  Array<double> amounts = amounts_of(data);
  std::string doubt;
  if (percent_) amounts = percent_->adopt(amounts, percent_signs_of(*data.labels), doubt);
  if (!doubt.empty())
    notices.push_back(fmt::format("{}: {} {}", data.source, labels_called(name_), doubt));
  Buffer<float> targets(amounts.size());
  std::ranges::transform(amounts, targets.begin(), [&](double amount) {
    constexpr double kLargest = std::numeric_limits<float>::max();
    return std::isnan(amount) ? 0 : std::clamp(amount - origin_, -kLargest, kLargest);
  });
  return targets;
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
        totals[classes[row]] += part.weights.empty() ? 1 : part.weights[row];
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
    examples.weights = data.weights;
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
