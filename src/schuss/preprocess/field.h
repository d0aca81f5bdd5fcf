// The form of a table for a model that embeds each column itself. A row is then a list of fields.
#pragma once

#include <cstddef>
#include <vector>

namespace schuss {

/// Rows with this many words for each other column are mostly text. They are not encoded as fields,
/// and their features count as rare, so the preprocessing and the default model agree.
inline constexpr double kWordsPerOtherColumn = 8;

struct Field {
  enum Kind {
    kNumber,    ///< One scaled value, or NaN where it is missing.
    kCategory,  ///< One value: the level's number. The last level stands for all unlisted ones.
    kText,      ///< A value for each term. Rows with such a field are sparse.
  };

  Kind kind;
  std::size_t levels = 0;    ///< Or terms.
  std::vector<float> knots;  ///< Rising values of a number, from its least to its greatest.
  std::vector<float> ties;   ///< From 0 to 1: how much each knot shares of what the next learns.
  bool has_gaps = false;     ///< Whether a number was ever missing in training.
  bool has_trend = false;    ///< Whether the label rises or falls with a number.
  bool drifts = false;       ///< Whether later rows will lie beyond its knots, as times do.
  bool is_derived =
      false;            ///< Whether it comes from the column of the field before, as a month does.
  float relevance = 1;  ///< From 0 to 1: the scale of its embedding.

  std::size_t features() const { return kind == kText ? levels : 1; }
};

}  // namespace schuss
