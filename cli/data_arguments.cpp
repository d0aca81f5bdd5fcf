#include "data_arguments.h"

#include <algorithm>

#include "console.h"
#include "schuss/base/text.h"
#include "schuss/io/catalogue.h"
#include "schuss/pipeline/large/large_data.h"
#include "schuss/pipeline/reading.h"

namespace schuss::cli {
namespace {

Argument data_argument(std::vector<std::string>& data) {
  return {.name = "DATA",
          .help = "Files, a folder, a data set's name, or - for standard input",
          .value = &data,
          .suggestions = data_set_names()};
}

}  // namespace

Description TrainingArguments::with(Description own) {
  report_reading(read);
  own.arguments.insert(own.arguments.begin(), {data_argument(data),
                                               {"--test",
                                                "Data to evaluate on; by default the test set that "
                                                "comes with DATA. Repeat it for more files",
                                                &test, "DATA"}});
  for (OptionGroup& group : describe(options)) {
    std::ranges::replace_if(
        group.options, [](const Option& option) { return option.name() == "validation"; },
        Option("validation", validation, syntax::text("P|FILE"),
               "Validate on this share of the rows, or on this file, and keep the weights of the "
               "epoch that does best"));
    own.groups.push_back(std::move(group));
  }
  own.groups.push_back(describe(read));
  own.groups.push_back(machine.describe());
  return own;
}

void TrainingArguments::settle_validation() {
  if (!validation || !to_number(*validation)) return;
  set_options(options, {{"validation", *validation}});
  validation.reset();
}

std::vector<std::string> TrainingArguments::inputs() const {
  std::vector<std::string> files = data;
  files.insert(files.end(), test.begin(), test.end());
  files.insert(files.end(), {read.labels.value_or(""), read.test_labels.value_or(""),
                             options.preprocess.template_file.value_or(""), validation.value_or(""),
                             options.pretrained.value_or("")});
  return files;
}

ReadOptions TrainingArguments::reading() const { return reading_for(options, read); }

TrainingData TrainingArguments::read_data(ThreadPool& pool, bool as_features) const {
  ReadOptions how = reading();
  if (!as_features) how.load_extractor = [] { return nullptr; };  // Each run loads its own.
  TrainingData training = read_training_data(data, test, how, pool);
  read_validation(training, pool);
  return training;
}

void TrainingArguments::read_validation(TrainingData& training, ThreadPool& pool) const {
  if (!validation) return;
  ReadOptions how = reading();
  how.labels.reset();
  how.image_size.reset();  // The training images decide.
  training.validation = read_test_data({&*validation, 1}, how, layout_of(training.train), pool);
}

Description ApplyingArguments::with(Description own) {
  report_reading(read);
  own.arguments = {{"MODEL", "A file that train -o wrote", &model}, data_argument(data)};
  own.groups.push_back(describe(static_cast<FormatOptions&>(read)));
  own.groups.push_back(machine.describe());
  own.groups.back().options.push_back(memory_option(memory));
  return own;
}

std::vector<std::string> ApplyingArguments::inputs() const {
  std::vector<std::string> files = data;
  files.insert(files.end(), {model, read.labels.value_or("")});
  return files;
}

void ApplyingArguments::read_parts(const TrainedModel& trained, ThreadPool& pool,
                                   const std::function<void(const Dataset&, bool is_whole)>& use,
                                   bool prompt) const {
  read_test_parts(data, read, trained.preprocessor.layout(), plan_memory(memory), pool, use,
                  prompt);
}

}  // namespace schuss::cli
