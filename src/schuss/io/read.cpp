#include "schuss/io/read.h"

#include <algorithm>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/io/conll.h"
#include "schuss/io/idx.h"
#include "schuss/io/input.h"
#include "schuss/io/libsvm.h"
#include "schuss/io/npy.h"
#include "schuss/io/numpy_data.h"
#include "schuss/io/picture.h"
#include "schuss/io/picture_data.h"
#include "schuss/io/picture_folder.h"
#include "schuss/io/table_reader.h"
#include "schuss/io/zip.h"

namespace schuss {
namespace {

// A file of labels alone could be either, and then the training data or the first file decides.
bool holds_libsvm(const TextSample& sample, const ReadOptions& options, bool expected) {
  if (options.format) return options.format == "libsvm";
  if (options.separator || options.header) return false;
  return is_libsvm(sample.text()).value_or(expected);
}

bool holds_conll(const TextSample& sample, const ReadOptions& options, const FileLayout* trained) {
  if (options.format) return options.format == "conll";
  if (trained != nullptr) return trained->conll;
  return !options.separator && !options.header && is_conll(sample.text());
}

void refuse_column_options(const std::string& file, std::string_view kind,
                           const ReadOptions& options) {
  if ((options.label && options.label != "none") || options.weight || options.id ||
      options.ignore || options.numeric || options.categorical || options.text) {
    throw Error("{} is {}, so it has no columns for options to name", file, kind);
  }
}

Dataset read_texts(Input& first, std::span<const std::string> others, const ReadOptions& options,
                   ThreadPool& pool, const FileLayout* trained) {
  LibsvmReader sparse;
  TableReader tables(options, trained);
  std::optional<ConllReader> sentences;
  bool libsvm = trained != nullptr && trained->first_index.has_value();
  const auto read = [&](Input& input) {
    if (options.encoding) input.decode(*options.encoding);
    const TextSample sample(input);
    if (&input == &first && holds_conll(sample, options, trained))
      sentences.emplace(options, trained);
    if (sentences) return sentences->read(input, sample, pool);
    const bool earlier = std::exchange(libsvm, holds_libsvm(sample, options, libsvm));
    if (&input != &first && libsvm != earlier) {
      throw Error("of {} and {}, one is a table and the other a LIBSVM file", first.name(),
                  input.name());
    }
    if (!libsvm) return tables.read(input, sample, pool);
    refuse_column_options(input.name(), "a LIBSVM file", options);
    sparse.read(input, sample, pool);
  };
  read(first);
  for (const std::string& path : others) {
    Input input(path);
    read(input);
  }
  if (sentences) return std::move(*sentences).finish();
  return libsvm ? std::move(sparse).finish() : std::move(tables).finish(pool);
}

Dataset read_files(std::span<const std::string> paths, const ReadOptions& options, ThreadPool& pool,
                   const FileLayout* trained) {
  std::error_code ignored;  // Opening it will give the reason.
  if (std::filesystem::is_directory(paths.front(), ignored)) {
    refuse_column_options(printable(paths.front()), "a folder of pictures", options);
    return read_pictures(paths, nullptr, options, pool, trained);
  }
  Input first(paths.front());
  const std::string start(options.encoding ? "" : first.peek(8));
  if (is_picture(start) || has_picture_name(paths.front())) {
    return read_pictures(paths, &first, options, pool, trained);
  }
  if (options.image_size) {
    throw UsageError("--image-size is for PNG and JPEG files, which {} is not", first.name());
  }
  if (is_idx(start) || is_npy(start) || is_zip(start)) {
    if (paths.size() > 1)
      throw Error("{} is an array, and cannot be joined with other files", first.name());
    refuse_column_options(first.name(), "an array", options);
    if (is_zip(start)) return read_npz(paths.front(), options, trained);
    if (is_npy(start)) return read_npy(first, paths.front(), options, trained);
    return options.labels ? read_array_features(read_idx_header(first))
                          : read_idx(first, paths.front());
  }
  Dataset data = read_texts(first, paths.subspan(1), options, pool, trained);
  data.source = first.name();
  if (paths.size() > 1) data.source += fmt::format(" and {} more", paths.size() - 1);
  if (data.rows() == 0) throw Error("{} is empty: it has no rows", data.source);
  if (data.rows() > limits::kRows) {
    throw Error("{} has more than the limit of {} rows", data.source, with_commas(limits::kRows));
  }
  return data;
}

Labels read_label_file(const std::string& path, const Dataset& data, ThreadPool& pool) {
  const bool pictures = data.id && std::holds_alternative<Images>(data.features);
  Input input(path);
  const std::string start(input.peek(8));
  if (is_npy(start) || is_idx(start)) {
    if (pictures) return labels_by_file(data, {}, input.name());
    return read_array_labels(is_npy(start) ? read_npy_header(input) : read_idx_header(input));
  }
  ReadOptions options;
  options.format = "table";
  const Dataset table = read_texts(input, {}, options, pool, nullptr);
  if (pictures) return labels_by_file(data, table, input.name());
  if (table.layout.fields.size() > 1) {
    throw Error("{} has {} columns, but must have only the labels, in the order of the rows",
                input.name(), table.layout.fields.size());
  }
  // Nothing but the count of rows tells a header from the first of a column of names.
  const Labels& labels = *table.labels;
  const bool has_header = table.layout.has_header;
  const bool misjudged = has_header ? table.rows() + 1 == data.rows()
                                    : table.rows() == data.rows() + 1 && !labels.names.empty() &&
                                          std::ranges::count(labels.values, labels.values[0]) == 1;
  if (!misjudged) return labels;
  options.header = has_header ? "no" : "yes";
  return *read_files({&path, 1}, options, pool, nullptr).labels;
}

}  // namespace

Dataset read_dataset(std::span<const std::string> paths, const ReadOptions& options,
                     ThreadPool& pool, const FileLayout* trained) {
  if (paths.empty()) throw UsageError("no data file was given");
  if (!options.labels) return read_files(paths, options, pool, trained);
  if (options.label && options.label != "none") {
    throw UsageError("--label names a column and --labels a file; give one of them");
  }
  ReadOptions unlabelled = options;
  unlabelled.label = "none";
  Dataset data = read_files(paths, unlabelled, pool, trained);
  attach_labels(data, read_label_file(*options.labels, data, pool), printable(*options.labels));
  return data;
}

}  // namespace schuss
