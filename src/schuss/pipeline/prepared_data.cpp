#include "schuss/pipeline/prepared_data.h"

#include <algorithm>

#include "schuss/base/random.h"
#include "schuss/base/stopwatch.h"
#include "schuss/base/text.h"
#include "schuss/data/label_sets.h"
#include "schuss/io/text/conll.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/families.h"
#include "schuss/pipeline/gross_labels.h"
#include "schuss/pipeline/large/large_data.h"
#include "schuss/pipeline/pretrained/transfer.h"
#include "schuss/pipeline/retraining.h"
#include "schuss/pipeline/validation/split_columns.h"
#include "schuss/pipeline/validation/splitter.h"
#include "schuss/preprocess/counted_rows.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

// With one seed, a smaller number of rows is a subset of a larger one.
void split_rows(const Splitter& splitter, const TrainOptions& options, PreparedData& prepared) {
  std::vector<RowIndex>& rows = prepared.rows;
  if (options.validation.value_or(0) > 0) {
    prepared.held_rows = splitter.hold_out(rows, *options.validation, options.trainer.seed);
    if (rows.empty()) throw Error("--validation leaves no rows to train on; give a smaller share");
  }
  if (options.train_rows.value_or(kAllRows) >= rows.size()) return;
  Random(options.trainer.seed, Purpose::kSubset).shuffle(std::span(rows));
  rows.resize(*options.train_rows);
  std::sort(rows.begin(), rows.end());
}

void tell_of_unused_options(PreprocessOptions given, std::vector<std::string>& notices) {
  const OptionValues defaults = values_of({});
  for (const Option& option : describe(given).options) {
    const std::string& name = option.name();
    if (name == "class-weights" || !option.get()) continue;
    if (defaults.contains(name) && defaults.at(name) == option.get()) continue;
    notices.push_back(fmt::format(
        "--{} is not used: the --init model keeps its own preprocessing, loss and outputs", name));
  }
}

// Weights that come from elsewhere, and numbers that are to be used as they are, need features.
PreprocessOptions::Fields demanded_fields(const TrainOptions& options) {
  using enum PreprocessOptions::Fields;
  if (options.preprocess.scale != "auto") return kNever;
  const std::optional<std::string>& spec = options.model.model;
  if (spec) return family_named(*spec).takes_fields() ? kAlways : kNever;
  return options.init ? kNever : kIfSuited;
}

// A model of ours given to --init brings its architecture, its classes and its preprocessing,
// without which its weights would mean something else. They grow by what is new in the data.
void choose_preprocessor(const Dataset& data, const TrainOptions& options, ThreadPool& pool,
                         const Preprocessor* given, PreparedData& prepared) {
  Dataset features = data;
  if (options.group) ignore_group_column(features, *options.group);
  if (options.split_by) keep_times_in_order(features, *options.split_by);
  if (options.init) prepared.start = std::make_shared<const Safetensors>(*options.init);
  if (prepared.start && prepared.start->metadata().contains("schuss.format")) {
    TrainedModel earlier = decode_model(*prepared.start);
    // A run that resumes has already settled what it takes in.
    std::optional<Preprocessor> grown =
        given != nullptr
            ? *given
            : earlier.preprocessor.grown(features, prepared.rows, options.preprocess, pool);
    if (grown) {
      prepared.notices = grown->doubts();
      earlier = grow_model(earlier, *std::move(grown));
      prepared.start = std::make_shared<const Safetensors>(*options.init, encode_model(earlier));
    }
    prepared.start_spec = earlier.model->spec();
    prepared.preprocessor = earlier.preprocessor;
    if (given == nullptr) prepared.preprocessor.add_cases(data, prepared.rows);
    if (const auto& entries = options.preprocess.class_weights) {
      prepared.preprocessor.learn_class_weights(data, prepared.rows, *entries);
    }
    tell_of_unused_options(options.preprocess, prepared.notices);
    return;
  }
  if (given != nullptr) {
    prepared.preprocessor = *given;
    return;
  }
  PreprocessOptions preprocess = options.preprocess;
  // Weights that come from elsewhere know of no origin.
  preprocess.keeps_origin = prepared.start || options.model.no_bias;
  preprocess.fields = demanded_fields(options);
  const bool has_sets = data.labels && has_label_sets(*data.labels);
  if (has_sets && !options.model.model) preprocess.fields = PreprocessOptions::Fields::kNever;
  if (preprocess.template_file) preprocess.template_text = read_template(*preprocess.template_file);
  prepared.preprocessor =
      Preprocessor::learn(features, prepared.rows, demanded_task(options), preprocess, pool);
  prepared.notices = prepared.preprocessor.doubts();
}

void prepare_validation(const Dataset& data, ThreadPool& pool, PreparedData& prepared) {
  const Examples& examples = prepared.held_examples.emplace(
      labelled_examples(prepared.preprocessor, data, pool, prepared.notices));
  prepared.held_rows = weighted_rows(examples, all_rows(data.rows()));
  const auto is_unknown = [&](RowIndex row) { return examples.classes[row] == kUnknownClass; };
  if (!examples.classes.empty() && std::ranges::all_of(prepared.held_rows, is_unknown))
    throw Error("{}: none of its labels is a class of the training data", data.source);
}

// Returns whether there were any. A model that the user names gets the rows as they are.
bool leave_out_gross_labels(const Dataset& data, const TrainOptions& options,
                            std::vector<std::string>& notices, PreparedData& prepared) {
  if (options.model.model || data.sample_share || prepared.preprocessor.fields().empty() ||
      prepared.preprocessor.task() != Task::kRegression ||
      !prepared.preprocessor.regression().is_plain())
    return false;
  const std::vector<RowIndex> gross =
      rows_with_gross_labels(*data.labels, rows_that_count(data, prepared.rows, true));
  for (const RowIndex row : gross) {
    std::erase(prepared.rows, row);
    notices.push_back(
        fmt::format("{}, row {} of the data: its label {} lies so far from all others that it is "
                    "left out; to keep it, give --model ensemble",
                    data.source, row + 1, data.labels->values[row]));
  }
  return !gross.empty();
}

PreparedData prepare_features(const TrainingData& data, const TrainOptions& options,
                              ThreadPool& pool, std::span<const RowIndex> set_aside,
                              const Preprocessor* given) {
  const Stopwatch clock;
  PreparedData prepared;
  prepared.rows = all_rows(data.train.rows());
  if (!set_aside.empty()) {
    std::erase_if(prepared.rows,
                  [&](RowIndex row) { return std::ranges::binary_search(set_aside, row); });
  }
  if (data.validation && options.validation > 0)
    throw UsageError("--validation takes a share of the rows or a file, but not both");
  const Splitter splitter(data.train, options, pool);
  if (!data.large || !data.large->is_sampled()) split_rows(splitter, options, prepared);
  Dataset train = data.train;
  if (data.large && data.large->train.own && train.sample_share) {
    train.source = "a sample of " + train.source;  // A message may count its rows.
  }
  choose_preprocessor(train, options, pool, given, prepared);
  if (std::vector<std::string> told; leave_out_gross_labels(train, options, told, prepared)) {
    choose_preprocessor(train, options, pool, given, prepared);
    prepared.notices.insert(prepared.notices.end(), told.begin(), told.end());
  }
  const Examples& examples = prepared.examples =
      labelled_examples(prepared.preprocessor, train, pool, prepared.notices);
  prepared.rows = weighted_rows(examples, std::move(prepared.rows));
  if (prepared.rows.empty()) throw Error("there are no rows to train on");
  const auto is_unknown = [&](RowIndex row) { return examples.classes[row] == kUnknownClass; };
  if (given != nullptr && !examples.classes.empty() &&
      std::ranges::any_of(prepared.rows, is_unknown)) {
    throw Error(
        "cannot resume: its run had other data, without a class that {} has; to go on training a "
        "model with new data, use --init",
        train.source);
  }
  if (prepared.start_spec) widen_support(prepared, options.trainer);
  prepared.held_rows = weighted_rows(examples, std::move(prepared.held_rows));
  prepared.examples.groups = splitter.number_groups(prepared.rows);
  if (data.validation) prepare_validation(*data.validation, pool, prepared);
  prepared.train_seconds = clock.seconds();

  // Now, so that a test set that does not fit is refused before the work of training.
  if (data.test) {
    std::vector<std::string> notices;
    prepared.test_examples = labelled_examples(prepared.preprocessor, *data.test, pool, notices);
    if (data.large && data.large->test.own) notices = data.test->notices;  // It has but a few rows.
    prepared.notices.insert(prepared.notices.end(), notices.begin(), notices.end());
    prepared.test_rows = weighted_rows(*prepared.test_examples, all_rows(data.test->rows()));
    prepared.test_seconds = clock.seconds() - prepared.train_seconds;
  } else if (!set_aside.empty()) {
    prepared.test_examples = examples;
    prepared.test_rows = weighted_rows(examples, {set_aside.begin(), set_aside.end()});
    if (prepared.test_rows.empty())
      throw Error("no row that was set aside has a label; give --test");
  }
  return prepared;
}

}  // namespace

PreparedData prepare_data(const TrainingData& data, const TrainOptions& options, ThreadPool& pool,
                          std::span<const RowIndex> set_aside, const Preprocessor* given) {
  std::optional<TrainingData> features = with_features(data, options, pool);
  if (!features) return prepare_features(data, options, pool, set_aside, given);
  PreparedData prepared = prepare_features(*features, options, pool, set_aside, given);
  prepared.preprocessor.set_extractor(features->train.layout.extractor);
  prepared.extracted = std::move(features);
  return prepared;
}

std::optional<Task> demanded_task(const TrainOptions& options) {
  const std::optional<std::string>& spec = options.model.model;
  const std::optional<Task> of_model = spec ? family_named(*spec).task(*spec) : std::nullopt;
  const std::optional<std::string>& name = options.preprocess.task;
  // A network that gives quantiles ends in several units, as one for classes does.
  if (options.preprocess.quantiles && of_model == Task::kClassification) return Task::kRegression;
  if (!name) return of_model;
  const Task task = name == "regression" ? Task::kRegression : Task::kClassification;
  if (of_model && of_model != task) {
    throw UsageError("the model {} is not for {}; leave out --task, or choose another --model",
                     quote(*spec), *name);
  }
  return task;
}

OptionValues preparation_key(const TrainOptions& options) {
  TrainOptions read;
  read.preprocess = options.preprocess;
  read.validation = options.validation;
  read.stratify = options.stratify;
  read.group = options.group;
  read.split_by = options.split_by;
  read.train_rows = options.train_rows;
  read.init = options.init;
  if (options.validation || options.train_rows) read.trainer.seed = options.trainer.seed;
  OptionValues key = values_of(read);
  if (const std::optional<Task> task = demanded_task(options)) {
    key["task"] = std::to_string(static_cast<int>(*task));
  }
  key["fields"] = std::to_string(static_cast<int>(demanded_fields(options)));
  key["backbone"] = backbone_origin(options);
  return key;
}

}  // namespace schuss
