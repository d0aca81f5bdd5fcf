// Works out from its first lines what the columns of a CoNLL file are.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/data/layout.h"
#include "schuss/io/read_options.h"

namespace schuss {

/// Of a file whose last column has the tags.
FileLayout conll_layout(std::size_t columns);

/// How one file is written. Places count its cells from 0.
struct ConllDialect {
  enum class Form {
    kColumns,
    kText,   ///< A sentence on each line, whose tokens are the one column.
    kSpans,  ///< The same in JSON lines. See entity_spans.h.
  };
  /// The place of a column that the file lacks and the model does not read.
  static constexpr std::size_t kAbsent = SIZE_MAX;

  FileLayout layout;  ///< That of the training data.
  Form form = Form::kColumns;
  std::size_t columns = 0;
  std::size_t appended = 0;  ///< How many cells `predict` has put after those columns.
  std::vector<std::size_t> features;
  /// The place of the tags or, in a file that is not labelled, the place where they belong.
  std::size_t tag = 0;
  bool labelled = true;

  bool tabbed = false;
  bool may_be_text =
      false;               ///< That it has columns is a guess, and the model could tag plain text.
  bool commented = false;  ///< Each sentence has a comment first, even if it looks like a token.
  bool as_first_release = false;  ///< See ReadOptions.
  /// For a file that has lost its blank lines: the place of the words, whose stops end sentences.
  std::optional<std::size_t> stops;
  bool ids_start_sentences = false;  ///< For such a file in CoNLL-U.
  /// CoNLL-U, the format of Universal Dependencies, or CoNLL-U Plus, which names its own columns.
  bool universal = false;
  std::string tag_name;             ///< CoNLL-U's name for the column of the tags.
  std::optional<std::size_t> id;    ///< The place of CoNLL-U's ID.
  std::optional<std::size_t> misc;  ///< The place of its MISC, if that comes after the tags.

  std::vector<std::string> notices;

  /// From a file's first lines. Once there is a layout, `trained` is that.
  static ConllDialect of(const std::string& file, std::string_view start,
                         const ReadOptions& options, const FileLayout* trained);
  /// For plain text. Throws Error if the layout needs more than words.
  static ConllDialect of_texts(const std::string& file, const FileLayout& layout);
};

}  // namespace schuss
