#include "schuss/io/read.h"

#include <algorithm>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/data/label_sets.h"
#include "schuss/io/array/array_pieces.h"
#include "schuss/io/array/idx.h"
#include "schuss/io/array/npy.h"
#include "schuss/io/array/numpy_data.h"
#include "schuss/io/file/input.h"
#include "schuss/io/file/zip.h"
#include "schuss/io/foreign_formats.h"
#include "schuss/io/image/extraction.h"
#include "schuss/io/image/picture.h"
#include "schuss/io/image/picture_data.h"
#include "schuss/io/image/picture_folder.h"
#include "schuss/io/table/reader.h"
#include "schuss/io/text/conll.h"
#include "schuss/io/text/conll_detection.h"
#include "schuss/io/text/entity_spans.h"
#include "schuss/io/text/libsvm.h"
#include "schuss/io/text/line_texts.h"

namespace schuss {
namespace {

// A file of labels alone could be either, and then the training data or the first file decides.
bool holds_libsvm(const std::string& file, const TextSample& sample, const ReadOptions& options,
                  const FileLayout* trained, bool expected) {
  if (options.format) return options.format == "libsvm";
  if (options.separator || options.header) return false;
  if (is_libsvm(sample.text()).value_or(expected)) return true;
  if (trained != nullptr && !trained->first_index) return false;
  if (LibsvmDialect::of_export(sample.text())) return true;
  if (options.text || options.ignore || !has_libsvm_pairs(sample.text())) return false;
  throw Error(
      "{} has LIBSVM's pairs of index:value among other cells; keep only a label and then the "
      "pairs on each line, with decimal points, or give --format table",
      file);
}

bool holds_conll(const TextSample& sample, const ReadOptions& options, const FileLayout* trained) {
  if (options.format) return options.format == "conll";
  if (trained != nullptr) return trained->conll;
  return !options.separator && !options.header && is_conll(sample.text());
}

// Writing CR LF to a file in Windows' text mode gives these, which would end a sentence each.
void refuse_doubled_returns(const std::string& file, std::string_view start) {
  start.remove_prefix(std::min(start.find_first_of("\r\n"), start.size()));
  if (!start.starts_with("\r\r\n")) return;
  throw Error("{}, line 1: it ends in two carriage returns; remove them, as tr -d '\\r' does",
              file);
}

// JSON lines of texts are for a tagger if they have entities, or if the model is one.
bool holds_spans(Input& input, const ReadOptions& options, const FileLayout* trained) {
  if (options.format || input.peek(kByteOrderMark.size() + 1).find('{') == std::string_view::npos)
    return false;
  const SpanLines lines = survey_span_lines(TextSample(input).text());
  return trained != nullptr ? trained->conll && lines != SpanLines::kNone
                            : lines == SpanLines::kEntities;
}

void refuse_column_options(const std::string& file, std::string_view kind,
                           const ReadOptions& options) {
  if ((options.label && options.label != "none") || options.weight || options.id ||
      options.ignore || options.numeric || options.categorical || options.text ||
      options.label_separator) {
    throw Error(
        "{} is {}, so it has no columns for options such as --label to name; leave those out", file,
        kind);
  }
}

Dataset read_texts(Input& first, std::span<const std::string> others, const ReadOptions& options,
                   ThreadPool& pool, const FileLayout* trained, Pieces* pieces = nullptr) {
  LibsvmReader sparse;
  TableReader tables(options, trained);
  std::optional<ConllReader> sentences;
  std::optional<LineTextReader> lines;
  bool libsvm = trained != nullptr && trained->first_index.has_value();
  const auto rows_so_far = [&](bool are_last) {
    Dataset data = sentences ? sentences->take()
                   : lines   ? lines->take()
                   : libsvm  ? std::exchange(sparse, {}).finish()
                             : tables.take(pool, are_last);
    if (data.labels && !data.layout.label_separator.empty())
      data.labels = split_labels(*data.labels, data.layout.label_separator);
    data.source = first.name();
    if (!others.empty()) data.source += fmt::format(" and {} more", others.size());
    return data;
  };
  if (pieces != nullptr) pieces->cut = [&] { return rows_so_far(false); };
  const auto read = [&](Input& input) {
    decode_text(input, options.encoding);
    const bool has_lines = holds_line_texts(input, options, trained, pieces);
    if (&input == &first && has_lines) lines.emplace(trained);
    if (has_lines != lines.has_value()) {
      throw Error("of {} and {}, only one has a text on each line; give files of one format",
                  first.name(), input.name());
    }
    if (lines) {
      if (trained == nullptr) refuse_column_options(input.name(), "lines of text", options);
      return lines->read(input, pool, pieces);
    }
    if (options.format == "lines") {  // And so the model is a tagger.
      if (!sentences) sentences.emplace(options, trained);
      return sentences->read_plain_text(input, pool, pieces);
    }
    const bool spans = holds_spans(input, options, trained);
    if (!options.format && !spans)
      refuse_foreign_format(input, trained != nullptr && trained->conll);
    const TextSample sample(input);
    if (spans && &input != &first && !sentences) refuse_foreign_format(input);
    if (&input == &first && (spans || holds_conll(sample, options, trained)))
      sentences.emplace(options, trained);
    if (sentences) {
      if (!spans) refuse_doubled_returns(input.name(), sample.text());
      return sentences->read(input, sample, pool, pieces);
    }
    const bool earlier =
        std::exchange(libsvm, holds_libsvm(input.name(), sample, options, trained, libsvm));
    if (&input != &first && libsvm != earlier) {
      throw Error(
          "of {} and {}, one is a table and the other a LIBSVM file; give files of one format",
          first.name(), input.name());
    }
    if (!libsvm) return tables.read(input, sample, pool, pieces);
    refuse_column_options(input.name(), "a LIBSVM file", options);
    sparse.read(input, sample, pool, pieces);
  };
  read(first);
  for (const std::string& path : others) {
    Input input(path);
    read(input);
  }
  return rows_so_far(true);
}

Dataset read_by_format(std::span<const std::string> paths, const ReadOptions& options,
                       ThreadPool& pool, const FileLayout* trained, Pieces* pieces,
                       const Cropping* cropping) {
  std::error_code ignored;  // Opening it will give the reason.
  if (std::filesystem::is_directory(paths.front(), ignored)) {
    refuse_column_options(printable(paths.front()), "a folder of pictures", options);
    return read_pictures(paths, nullptr, options, pool, trained, cropping);
  }
  Input first(paths.front());
  // A short line from a pipe must get its answer before more comes.
  const bool may_be_line = pieces != nullptr && pieces->prompt;
  const std::string start(options.encoding ? ""
                          : may_be_line    ? first.peek_ready(8)
                                           : first.peek(8));
  if (is_picture(start) || has_picture_name(paths.front())) {
    if (pieces != nullptr && pieces->parts > 1) throw Error("pictures are not read in stripes");
    return read_pictures(paths, &first, options, pool, trained, cropping);
  }
  if (options.image_size && !options.load_extractor) {
    throw UsageError("--image-size needs PNG or JPEG files, or --pretrained; {} keeps its size",
                     first.name());
  }
  if (is_idx(start) || is_npy(start) || is_zip(start)) {
    if (paths.size() > 1)
      throw Error(
          "{} is an array, and cannot be joined with other files; labels go after --labels, and a "
          "test set after --test",
          first.name());
    refuse_column_options(first.name(), "an array", options);
    if (is_zip(start)) return read_npz(paths.front(), options, trained, pieces);
    if (is_npy(start)) return read_npy(first, paths.front(), options, trained, pieces);
    return options.labels ? read_array_pieces(read_idx_header(first), pieces)
                          : read_idx(first, paths.front(), pieces);
  }
  Dataset data = read_texts(first, paths.subspan(1), options, pool, trained, pieces);
  if (data.rows() == 0 && (pieces == nullptr || pieces->count == 0)) {
    throw Error("{} is empty: it has no rows", data.source);
  }
  if (data.rows() > limits::kRows) {
    throw Error("{} has more than the limit of {} rows", data.source, with_commas(limits::kRows));
  }
  return data;
}

Dataset read_files(std::span<const std::string> paths, const ReadOptions& options, ThreadPool& pool,
                   const FileLayout* trained, Pieces* pieces = nullptr) {
  const std::shared_ptr<const Extractor> extractor = trained != nullptr ? trained->extractor
                                                     : options.load_extractor
                                                         ? options.load_extractor()
                                                         : nullptr;
  if (!extractor) return read_by_format(paths, options, pool, trained, pieces, nullptr);
  if (pieces != nullptr && pieces->parts > 1)
    throw Error("a pretrained network does not read in stripes");
  const auto read = [&](Pieces& blocks) {
    const Cropping cropping = {extractor->input(), blocks};
    return read_by_format(paths, options, pool, trained, &blocks, &cropping);
  };
  const auto use = trained != nullptr ? Extractor::Use::kScoring : Extractor::Use::kTraining;
  return read_extracted(read, extractor, use, options, pool, pieces);
}

Labels read_label_column(Input& input, const std::string& path, const Dataset& data,
                         ThreadPool& pool) {
  const bool pictures = has_named_pictures(data);
  ReadOptions options;
  options.format = "table";
  const auto labelled = [&](Dataset read) {
    if (!read.labels) throw Error("{} has no labels: every one is missing", input.name());
    return read;
  };
  const Dataset table = labelled(read_texts(input, {}, options, pool, nullptr));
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
  return *labelled(read_files({&path, 1}, options, pool, nullptr)).labels;
}

}  // namespace

Dataset read_dataset(std::span<const std::string> paths, const ReadOptions& options,
                     ThreadPool& pool, const FileLayout* trained, Pieces* pieces) {
  if (paths.empty()) throw UsageError("no data file was given");
  if (!options.labels) return read_files(paths, options, pool, trained, pieces);
  if (options.label && options.label != "none") {
    throw UsageError("--label names a column and --labels a file; give one of them");
  }
  ReadOptions unlabelled = options;
  unlabelled.label = "none";
  Input labels(*options.labels);
  if (const std::string start(labels.peek(8)); is_npy(start) || is_idx(start)) {
    const auto read = [&] {
      Dataset data = read_files(paths, unlabelled, pool, trained, pieces);
      // An array has no names to match them by, so this explains what is needed.
      if (has_named_pictures(data)) labels_by_file(data, {}, labels.name());
      return data;
    };
    return read_with_labels(read, is_npy(start) ? read_npy_header(labels) : read_idx_header(labels),
                            pieces);
  }
  if (pieces != nullptr && pieces->parts > 1)
    throw Error("{} cannot be read in stripes", labels.name());
  Dataset data = read_files(paths, unlabelled, pool, trained);
  attach_labels(data, read_label_column(labels, *options.labels, data, pool), labels.name());
  return data;
}

}  // namespace schuss
