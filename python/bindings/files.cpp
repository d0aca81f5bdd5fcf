// Data that Python names by its path, which is read as the command line reads it.
#include "bindings.h"
#include "schuss/io/sources.h"
#include "schuss/pipeline/predictor.h"
#include "schuss/pipeline/reading.h"

namespace schuss::python {
namespace {

std::vector<std::string> names_of_read_options() {
  ReadOptions options;
  std::vector<std::string> names;
  for (const Option& option : describe(options).options) names.push_back(option.name());
  return names;
}

using Paths = std::vector<std::string>;

// A download is announced, and Ctrl-C ends the work of a pretrained network.
ReadOptions python_reading() {
  return {.on_notice =
              [](const std::string& notice) {
                warn({&notice, 1});
              },
          .on_extracted = kUntilInterrupted};
}

// Gives the training set, and the test set if one comes with it. Of the options of training,
// `model` has those that bear on reading.
nb::tuple read_training(const Paths& paths, const nb::dict& reading, const nb::dict& model,
                        int threads) {
  ReadOptions read = python_reading();
  TrainOptions options;
  set_options({describe(read)}, reading);
  set_options(describe(options), model);
  TrainingData data = without_gil(threads, [&](ThreadPool& pool) {
    return read_training_data(paths, {}, reading_for(options, read), pool);
  });
  return nb::make_tuple(std::move(data.train), std::move(data.test));
}

Dataset read_later(const Paths& paths, const FileLayout& layout, const ReadOptions& options,
                   int threads) {
  return without_gil(
      threads, [&](ThreadPool& pool) { return read_test_data(paths, options, layout, pool); });
}

Dataset read_like(const Paths& paths, const Dataset& training, const nb::dict& reading,
                  int threads) {
  ReadOptions options = python_reading();
  set_options({describe(options)}, reading);
  options.labels = options.test_labels;
  options.image_size.reset();  // The training images decide.
  return read_later(paths, layout_of(training), options, threads);
}

// With `scored`, the file's own labels and weights count.
Dataset read_for(const Paths& paths, const Predictor& model, bool scored, int threads) {
  ReadOptions options = python_reading();
  if (!scored) options.label = "none";
  return read_later(paths, model.trained().preprocessor.layout(), options, threads);
}

// For an array, which a pretrained network will crop.
void set_image_size(Dataset& images, const nb::dict& reading) {
  ReadOptions options;
  set_options({describe(options)}, reading);
  images.layout.image_size = options.image_size;
}

void bind_files(nb::module_& module) {
  module.def("names_of_read_options", names_of_read_options);
  module.def("read_training", read_training);
  module.def("read_like", read_like);
  module.def("read_for", read_for);
  module.def("set_image_size", set_image_size);
}

const Feature kFiles(bind_files);

}  // namespace
}  // namespace schuss::python
