#include "schuss/io/read_options.h"

#include "schuss/base/limits.h"
#include "schuss/base/text.h"

namespace schuss {
namespace {

Syntax<std::pair<std::size_t, std::size_t>> picture_size_syntax() {
  using Size = std::pair<std::size_t, std::size_t>;
  static_assert(3 * limits::kResizedSide * limits::kResizedSide <= limits::kImageValues);
  return {"WxH", fmt::format("a side, or a width and a height, from 1 to {}", limits::kResizedSide),
          [](std::string_view text) {
            const std::vector<std::string> sides = split(lower_case(text), 'x');
            if (sides.empty() || sides.size() > 2) return std::optional<Size>();
            const Size size = {to_unsigned(sides.front()).value_or(0),
                               to_unsigned(sides.back()).value_or(0)};
            const auto [shorter, longer] = std::minmax(size.first, size.second);
            return shorter > 0 && longer <= limits::kResizedSide ? std::optional(size)
                                                                 : std::nullopt;
          },
          [](const Size& size) { return fmt::format("{}x{}", size.first, size.second); }};
}

}  // namespace

OptionGroup describe(FormatOptions& options) {
  return {
      "Reading",
      {{"format", options.format, syntax::choice({"table", "libsvm", "conll", "lines"}),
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
        "Whether a NumPy array is N,C,H,W or N,H,W,C, where its shape does not show it"},
       {"invert", options.invert, syntax::choice({"yes", "no"}),
        "Whether to invert pictures. Default: if their background is the opposite of training's"},
       {"skip-unreadable", options.skip_unreadable, syntax::flag(),
        "Leave out the pictures that cannot be read, and name them"}}};
}

OptionGroup describe(ReadOptions& options) {
  const auto column = syntax::text("COLUMN");
  const auto columns = syntax::list("COLUMNS");
  OptionGroup group = describe(static_cast<FormatOptions&>(options));
  group.options.insert(
      group.options.begin(),
      {{"label", options.label, column,
        "A table's target, by name or number from 1, or none; several numbers to predict, as in "
        "a,b. Default: the last column"},
       {"label-separator", options.label_separator, syntax::text("TEXT"),
        "Rows have any number of labels, with this between them, such as , or space"},
       {"weight", options.weight, column, "The column that holds each row's weight"},
       {"ignore", options.ignore, columns, "Columns to leave out"},
       {"numeric", options.numeric, columns, "Columns to use as numbers"},
       {"categorical", options.categorical, columns, "Columns to use as categories"},
       {"text", options.text, columns, "Columns to use as free text"},
       {"test-labels", options.test_labels, syntax::text("FILE"), "As --labels, for --test"},
       {"image-size", options.image_size, picture_size_syntax(),
        "The size to give pictures, such as 64 or 96x64"}});
  return group;
}

}  // namespace schuss
