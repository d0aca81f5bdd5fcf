// Data whose rows are sentences, in which each token is to get a tag.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schuss/data/table.h"

namespace schuss {

/// Sentences as text. Tokens are numbered through all the sentences, none of which is empty.
struct Sentences {
  std::size_t rows = 0;
  Array<std::uint64_t> starts;  ///< Row r has the tokens from starts[r] up to starts[r + 1].

  /// Either `columns` cells for each token, from which a template makes features, or, if `columns`
  /// is 0, the names of the features themselves. No cell holds a zero byte.
  Texts cells;
  std::size_t columns = 0;
  /// For named features: where each token's start, and their values. No values means all 1.
  Array<std::uint64_t> cell_starts;
  Array<float> values;

  Texts lines;  ///< Each token's line in its file, if it came from one.
  /// Each row's plain text, and for each token the bytes at which it starts and ends there. A row
  /// that came as tokens has an empty text, and both lists may be empty if all did.
  Texts texts;
  Array<std::uint32_t> extents;

  std::size_t tokens() const { return starts[rows]; }
};

/// Token t has the features from starts[t] up to starts[t + 1], in any order.
struct FeatureLists {
  Array<std::uint64_t> starts;
  Array<std::uint32_t> indices;
  Array<float> values;  ///< Empty if all are 1.
};

/// Sentences as numbers.
struct Sequences {
  std::size_t rows = 0;
  std::size_t columns = 0;  ///< How many features there are to weigh a token's tag.
  Array<std::uint64_t> starts;
  FeatureLists features;

  /// Pair features weigh a token's tag together with the one before. If `shared_pair`, every token
  /// has pair feature 0, unlisted. `pair_features` is empty if there are no others.
  bool shared_pair = false;
  FeatureLists pair_features;

  /// Each token's class, if there are labels. Past the model's classes come `unknown_tags`.
  Array<std::int32_t> tags;
  std::vector<std::string> unknown_tags;

  std::size_t tokens() const { return starts[rows]; }
  std::size_t length(std::size_t row) const { return starts[row + 1] - starts[row]; }
};

}  // namespace schuss
