// CoNLL column files: a token on each line, with its tag among its columns, and a blank line after
// each sentence.
//
// The reader keeps each token's line for `predict`, with the comments and other lines around it. A
// zero byte stands where the tag is to go, and in CoNLL-U another ends the column MISC.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "schuss/data/dataset.h"
#include "schuss/io/read_options.h"
#include "schuss/io/text/conll_dialect.h"
#include "schuss/io/text/text_blocks.h"
#include "schuss/io/text/text_sample.h"

namespace schuss {

struct AnnotatedText;

/// The length of the text up to the end of its last blank line.
std::size_t whole_sentences(std::string_view text);

/// Writes a token's entry of Sentences::lines with its tag. `marginals` is empty, or has a
/// probability for each of `names`.
void append_tagged_line(std::string_view entry, std::span<const std::string> names, std::size_t tag,
                        std::span<const float> marginals, std::string& out);

/// How many lines of plain text without a token are kept before a sentence, and after it.
std::pair<std::size_t, std::size_t> blank_lines_around(const Sentences& sentences, std::size_t row);

/// Sentences from any number of blocks of text.
class ConllRows {
 public:
  /// Adds the sentences of a block that ends where one does. Returns how many entities it left
  /// out, since they overlap a longer one. Throws BadText.
  std::size_t parse(std::string_view text, const ConllDialect& dialect);
  /// Adds a sentence of plain text, unless it has no token. Returns whether it has.
  bool add_text(std::string_view text, const ConllDialect& dialect);
  void append(const ConllRows& later);

  bool empty() const { return starts_.size() == 1; }
  /// About the memory that they take.
  std::size_t bytes() const {
    return 2 * lines_.bytes.size() + 12 * cells_.ends.size() + 28 * lines_.ends.size() +
           texts_.bytes.size();
  }

  Dataset finish(const FileLayout& layout) &&;

 private:
  struct TextList {
    std::vector<char> bytes;
    std::vector<std::uint64_t> ends;

    void extend(std::string_view text) { bytes.insert(bytes.end(), text.begin(), text.end()); }
    void end_entry() { ends.push_back(bytes.size()); }
    void append(const TextList& later);
    Texts finish() &&;
  };

  void parse_columns(std::string_view text, const ConllDialect& dialect);
  void add_tokens(const AnnotatedText& annotated, const ConllDialect& dialect);
  void add_cells(std::span<const std::string_view> cells, const ConllDialect& dialect);
  std::uint32_t code_of(std::string_view tag);
  bool is_inside_sentence() const { return lines_.ends.size() > starts_.back(); }
  void keep_line(std::string_view line, std::string_view added = "");
  void keep_token_line(std::string_view line, std::span<const std::string_view> cells,
                       const ConllDialect& dialect);
  void end_sentence();

  std::vector<std::uint64_t> starts_ = {0};
  TextList cells_;
  TextList lines_;
  TextList texts_;
  std::vector<std::uint32_t> extents_;
  std::vector<double> tags_;
  std::vector<std::string> tag_names_;
  std::unordered_map<std::string, std::uint32_t> tag_codes_;
};

/// Gathers the sentences of one file or several.
class ConllReader {
 public:
  ConllReader(const ReadOptions& options, const FileLayout* trained)
      : options_(options), trained_(trained) {}

  void read(Input& input, const TextSample& sample, ThreadPool& pool, Pieces* pieces = nullptr);
  /// For a trained model. It needs no sample, and so each line from a pipe can get its answer.
  void read_plain_text(Input& input, ThreadPool& pool, Pieces* pieces);
  /// The sentences read since the last call.
  Dataset take();

 private:
  const ReadOptions& options_;
  const FileLayout* trained_;
  std::optional<ConllDialect> dialect_;
  ConllRows rows_;
  std::vector<std::string> notices_;
};

/// The text of a file of feature templates.
std::string read_template(const std::string& path);

}  // namespace schuss
