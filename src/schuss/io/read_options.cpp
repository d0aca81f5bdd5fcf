#include "schuss/io/read_options.h"

namespace schuss {

OptionGroup describe(FormatOptions& options) {
  return {"Reading",
          {{"format", options.format, syntax::choice({"table", "libsvm"}),
            "The kind of text file, where its first lines do not show it"},
           {"encoding", options.encoding, syntax::text("NAME"),
            "The text's encoding if it is not UTF-8, such as windows-1252 or utf-16"},
           {"separator", options.separator, syntax::text("CHAR"),
            "What stands between a table's cells: one character, tab or space"},
           {"header", options.header, syntax::choice({"yes", "no"}),
            "Whether a table's first row names its columns"},
           {"quotes", options.quotes, syntax::choice({"yes", "no"}),
            "Whether a cell that starts with a double quote runs to the closing one"},
           {"decimal", options.decimal, syntax::choice({"point", "comma"}),
            "The decimal mark of a table's numbers"},
           {"missing", options.missing, syntax::list("VALUES"),
            "More spellings of a missing value, such as unknown,-999"},
           {"id", options.id, syntax::text("COLUMN"),
            "A column that is no feature, and that predict copies to its output"},
           {"labels", options.labels, syntax::text("FILE"),
            "A file with a label for each row of DATA: .npy, IDX, or text with one on each line"},
           {"channels", options.channels, syntax::choice({"first", "last"}),
            "Whether a NumPy array is N,C,H,W or N,H,W,C, where its shape does not show it"}}};
}

OptionGroup describe(ReadOptions& options) {
  const auto column = syntax::text("COLUMN");
  const auto columns = syntax::list("COLUMNS");
  OptionGroup group = describe(static_cast<FormatOptions&>(options));
  group.options.insert(
      group.options.begin(),
      {{"label", options.label, column,
        "A table's target, by name or number from 1, or none. Default: the last column"},
       {"weight", options.weight, column, "The column that holds each row's weight"},
       {"ignore", options.ignore, columns, "Columns to leave out"},
       {"numeric", options.numeric, columns, "Columns to use as numbers"},
       {"categorical", options.categorical, columns, "Columns to use as categories"},
       {"text", options.text, columns, "Columns to use as free text"},
       {"test-labels", options.test_labels, syntax::text("FILE"), "As --labels, for --test"}});
  return group;
}

}  // namespace schuss
