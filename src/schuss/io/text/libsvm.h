// LIBSVM and SVMlight files: a label, then pairs of the form index:value.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/data/dataset.h"
#include "schuss/data/long_labels.h"
#include "schuss/io/appender.h"
#include "schuss/io/text/libsvm_dialect.h"
#include "schuss/io/text/text_blocks.h"
#include "schuss/io/text/text_sample.h"

namespace schuss {

/// Parses blocks of whole lines. Its results last until the next block.
class LibsvmParser {
 public:
  /// An entry's value before it was rounded to a float.
  struct Unrounded {
    std::size_t entry;
    double value;
  };

  /// `blurred` has the indices, in rising order, of columns that floats would blur.
  explicit LibsvmParser(const LibsvmDialect& dialect, std::vector<std::uint32_t> blurred = {})
      : dialect_(dialect), blurred_(std::move(blurred)) {}

  /// As BlockWorker::parse. It cleans `text` in place.
  void parse(std::span<char> text);

  /// For each row, its label or NaN, and where its entries end.
  std::span<const double> labels() const { return labels_; }
  std::span<const std::uint32_t> ends() const { return ends_; }
  std::span<const LongLabel> long_labels() const { return long_labels_; }
  /// The indices as written, rising within each row.
  std::span<const std::uint32_t> indices() const { return {indices_.data(), entries_}; }
  std::span<const float> values() const { return {values_.data(), entries_}; }
  /// For those of the values that need more digits.
  std::span<const Unrounded> unrounded() const { return unrounded_; }

  /// The `blurred` columns of a file that starts with these lines.
  static std::vector<std::uint32_t> blurred_columns(std::string_view start,
                                                    const LibsvmDialect& dialect);

 private:
  // A field is the text between two marks: spaces, colons or line ends.
  std::string_view field(std::size_t i) const;
  char mark_after(std::size_t i) const { return text_[marks_[i + 1]]; }
  std::size_t parse_line(std::size_t i);
  std::size_t take_plain_pairs(std::size_t i, std::int64_t& last_index);
  void take_pair(std::size_t i);
  void sort_row(std::size_t first, std::size_t offset);
  void round_values();

  LibsvmDialect dialect_;
  std::vector<std::uint32_t> blurred_;
  const char* text_ = nullptr;
  Buffer<std::uint32_t> marks_;  ///< Field i is between marks_[i] and marks_[i + 1].
  Buffer<double> numbers_;       ///< For each field, if it is a plain decimal.
  std::vector<double> labels_;
  std::vector<LongLabel> long_labels_;
  std::vector<std::uint32_t> ends_;
  Buffer<std::uint32_t> indices_;
  Buffer<double> doubles_;
  Buffer<float> values_;
  std::vector<Unrounded> unrounded_;
  std::size_t entries_ = 0;
};

/// Gathers the rows of one file or several. Index 1 is the first column, unless index 0 occurs;
/// FileLayout::first_index tells which, so an index means the same in every file.
class LibsvmReader {
 public:
  void read(Input& input, const TextSample& sample, ThreadPool& pool, Pieces* pieces = nullptr);
  Dataset finish() &&;

 private:
  class Worker;

  Appender<double> labels_;
  std::vector<LongLabel> long_labels_;
  Appender<std::uint64_t> starts_;
  Appender<std::uint32_t> indices_;
  Appender<float> values_;
  Appender<LibsvmParser::Unrounded> unrounded_;
  std::vector<std::string> notices_;
  std::uint32_t least_index_ = 1;
  std::uint32_t greatest_index_ = 0;
};

}  // namespace schuss
