// What a model that ignores the features would score: the commonest class, each class's share, or
// the best constant score plus any offset.
#pragma once

#include <optional>
#include <string_view>

#include "schuss/study/run.h"

namespace schuss::study {

struct Guessing {
  double score;
  /// Luck in the judged rows takes a guess past this at most one time in twenty.
  double bar;
};

/// On the rows that the run was judged on, in the figure with that key. Some figures have none.
std::optional<Guessing> guessing_for(const Run& run, std::string_view key);

}  // namespace schuss::study
