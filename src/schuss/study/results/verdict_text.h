// A verdict in words.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "schuss/study/results/verdict.h"

namespace schuss::study {

/// Up to three sentences: which is best; which is fastest, and which failed; and how the defaults
/// compare.
std::string verdict_text(const Design& design, const Verdict& verdict);

/// What to do next, as pairs of a heading and a command or a statement.
std::vector<std::pair<std::string, std::string>> advice_lines(const Verdict& verdict);

}  // namespace schuss::study
