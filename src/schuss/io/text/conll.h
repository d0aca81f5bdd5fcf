// CoNLL column files: a token on each line, with its tag among its columns, and a blank line after
// each sentence.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "schuss/data/dataset.h"
#include "schuss/io/read_options.h"
#include "schuss/io/text/text_blocks.h"
#include "schuss/io/text/text_sample.h"

namespace schuss {

/// Whether the first lines of a file are surely in this format: CoNLL-U, or sentences whose tags
/// mark chunks.
bool is_conll(std::string_view start);

/// The length of the text up to the end of its last blank line.
std::size_t whole_sentences(std::string_view text);

/// Of a file whose last column has the tags.
FileLayout conll_layout(std::size_t columns);

/// What the columns of one file are.
struct ConllDialect {
  FileLayout layout;
  bool labelled = true;  ///< If not, the file lacks the layout's label column.
  bool tabbed = false;
  bool universal = false;  ///< CoNLL-U, the format of Universal Dependencies.

  /// From a file's first lines. Once there is a layout, `trained` is that.
  static ConllDialect of(const std::string& file, std::string_view start,
                         const ReadOptions& options, const FileLayout* trained);
};

/// Sentences from any number of blocks of text.
class ConllRows {
 public:
  /// Adds the sentences of a block that ends where one does. Throws BadText.
  void parse(std::string_view text, const ConllDialect& dialect);
  void append(const ConllRows& later);

  /// About the memory that they take.
  std::size_t bytes() const {
    return 2 * lines_.bytes.size() + 12 * cells_.ends.size() + 20 * lines_.ends.size();
  }

  Dataset finish(const FileLayout& layout) &&;

 private:
  struct TextList {
    std::vector<char> bytes;
    std::vector<std::uint64_t> ends;

    void add(std::string_view text);
    void append(const TextList& later);
    Texts finish() &&;
  };

  std::uint32_t code_of(std::string_view tag);

  std::vector<std::uint64_t> starts_ = {0};
  TextList cells_;
  TextList lines_;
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
  /// The sentences read since the last call.
  Dataset take() { return std::exchange(rows_, {}).finish(dialect_->layout); }

 private:
  const ReadOptions& options_;
  const FileLayout* trained_;
  std::optional<ConllDialect> dialect_;
  ConllRows rows_;
};

/// The text of a file of feature templates.
std::string read_template(const std::string& path);

}  // namespace schuss
