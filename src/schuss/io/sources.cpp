#include "schuss/io/sources.h"

#include <filesystem>

#include "schuss/base/text.h"
#include "schuss/io/array/idx.h"
#include "schuss/io/array/numpy_data.h"
#include "schuss/io/catalogue.h"
#include "schuss/io/image/picture_folder.h"
#include "schuss/io/read.h"

namespace schuss {
namespace {

namespace fs = std::filesystem;

// What the sources stand for, in the form that read_dataset takes.
struct SourcePaths {
  std::vector<std::string> train;
  std::vector<std::string> test;
};

// For a source that is neither a file nor a data set. Empty for what looks like a file's name.
std::string advice_on_source(const std::string& source) {
  if (source.find("://") != std::string::npos) return "download it first";
  if (to_number(source)) return "to hold out a share of the rows, give --validation";
  if (source.ends_with('%')) return "write a share as a fraction, such as 0.2";
  if (source.ends_with(".safetensors")) return "a model to save goes after -o";
  if (source.find_first_of("./") != std::string::npos) return "";
  if (source.find(' ') != std::string::npos)
    return "to give a text itself, pipe it in, and put - here";
  return "the data sets with names are " + join(data_set_names(), " and ") +
         ", and an option's list takes commas, not spaces";
}

fs::path path_of_source(const std::string& source) {
  std::error_code error;  // The reader will report it.
  if (source == "-" || fs::exists(source, error) || error) return source;
  if (const std::optional<fs::path> folder = find_data_set(source)) return *folder;
  if (const std::string advice = advice_on_source(source); !advice.empty())
    throw Error("cannot read {}: No such file or directory; {}", printable(source), advice);
  return source;
}

SourcePaths resolve_sources(std::span<const std::string> sources) {
  SourcePaths paths;
  for (const std::string& source : sources) {
    std::error_code ignored;  // The reader will report it.
    const fs::path path = path_of_source(source);
    if (!fs::is_directory(path, ignored)) {
      paths.train.push_back(path);
      if (has_test_arrays(path)) paths.test.push_back(path);
      continue;
    }
    const IdxFolder idx = find_idx_files(path);
    if (idx.train) paths.train.push_back(*idx.train);
    if (idx.test) paths.test.push_back(*idx.test);
    if (idx.train || idx.test) continue;
    const PictureParts pictures = find_picture_parts(path);
    paths.train.push_back(pictures.train);
    if (pictures.test) paths.test.push_back(*pictures.test);
  }
  return paths;
}

FileReader whole_files(ThreadPool& pool) {
  return [&pool](auto paths, const ReadOptions& options, const FileLayout* trained) {
    return read_dataset(paths, options, pool, trained);
  };
}

}  // namespace

TrainingData read_training_data(std::span<const std::string> train,
                                std::span<const std::string> test, const ReadOptions& options,
                                const FileReader& read) {
  if (train.empty()) throw UsageError("no data file was given");
  const SourcePaths paths = resolve_sources(train);
  if (paths.train.empty())
    throw Error("{} holds a test set, but no training set; name its files to train on them",
                printable(join(train, ", ")));
  TrainingData data = {read(paths.train, options, nullptr)};
  data.train.layout.image_size = options.image_size;
  if (test.empty()) test = paths.test;
  if (test.empty()) {
    if (options.test_labels) throw UsageError("--test-labels needs --test");
    return data;
  }
  ReadOptions testing = options;
  testing.labels = options.test_labels;
  testing.image_size.reset();  // The training images decide.
  data.test = read_test_data(test, testing, layout_of(data.train), read);
  return data;
}

Dataset read_test_data(std::span<const std::string> sources, const ReadOptions& options,
                       const FileLayout& trained, const FileReader& read) {
  std::vector<std::string> files;
  for (const std::string& source : sources) {
    const SourcePaths paths = resolve_sources({&source, 1});
    files.push_back(paths.test.empty() ? paths.train.front() : paths.test.front());
  }
  return read(files, options, &trained);
}

TrainingData read_training_data(std::span<const std::string> train,
                                std::span<const std::string> test, const ReadOptions& options,
                                ThreadPool& pool) {
  return read_training_data(train, test, options, whole_files(pool));
}

Dataset read_test_data(std::span<const std::string> sources, const ReadOptions& options,
                       const FileLayout& trained, ThreadPool& pool) {
  return read_test_data(sources, options, trained, whole_files(pool));
}

}  // namespace schuss
