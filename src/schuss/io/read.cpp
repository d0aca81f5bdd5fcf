#include "schuss/io/read.h"

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/io/idx.h"
#include "schuss/io/input.h"
#include "schuss/io/libsvm.h"
#include "schuss/io/table_reader.h"

namespace schuss {
namespace {

// A file of labels alone could be either, and then the training data or the first file decides.
bool holds_libsvm(const TextSample& sample, const ReadOptions& options, bool expected) {
  if (options.format) return options.format == "libsvm";
  if (options.separator || options.header) return false;
  return is_libsvm(sample.text()).value_or(expected);
}

void refuse_column_options(const std::string& file, const ReadOptions& options) {
  if ((options.label && options.label != "none") || options.weight || options.id ||
      options.ignore || options.numeric || options.categorical || options.text) {
    throw Error("{} is a LIBSVM file, so it has no columns for options to name", file);
  }
}

Dataset read_texts(Input& first, std::span<const std::string> others, const ReadOptions& options,
                   ThreadPool& pool, const FileLayout* trained) {
  LibsvmReader sparse;
  TableReader tables(options, trained);
  bool libsvm = trained != nullptr && trained->first_index.has_value();
  const auto read = [&](Input& input) {
    if (options.encoding) input.decode(*options.encoding);
    const TextSample sample(input);
    const bool earlier = std::exchange(libsvm, holds_libsvm(sample, options, libsvm));
    if (&input != &first && libsvm != earlier) {
      throw Error("of {} and {}, one is a table and the other a LIBSVM file", first.name(),
                  input.name());
    }
    if (!libsvm) return tables.read(input, sample, pool);
    refuse_column_options(input.name(), options);
    sparse.read(input, sample, pool);
  };
  read(first);
  for (const std::string& path : others) {
    Input input(path);
    read(input);
  }
  return libsvm ? std::move(sparse).finish() : std::move(tables).finish(pool);
}

}  // namespace

Dataset read_dataset(std::span<const std::string> paths, const ReadOptions& options,
                     ThreadPool& pool, const FileLayout* trained) {
  if (paths.empty()) throw UsageError("no data file was given");
  Input first(paths.front());
  if (is_idx(first.peek(4)) && !options.encoding) {
    if (paths.size() > 1)
      throw Error("{} is an IDX file, and cannot be joined with others", first.name());
    return read_idx(first, paths.front());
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

}  // namespace schuss
