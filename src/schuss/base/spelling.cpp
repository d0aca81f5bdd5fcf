#include "schuss/base/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include <tuple>
#include "schuss/base/text.h"

namespace schuss {
namespace {

constexpr std::pair<std::string_view, std::string_view> kOtherToolsNames[] = {
    {"learning-rate", "lr"},  {"eta0", "lr"},         {"weight-decay", "l2"},
    {"alpha", "l2"},          {"max-iter", "epochs"}, {"passes", "epochs"},
    {"random-state", "seed"}, {"n-jobs", "threads"},  {"target", "label"},
    {"solver", "optimizer"},  {"loss", "model"},      {"delimiter", "separator"},
    {"k", "clusters"},        {"save", "output"},     {"fit", "train"},
    {"test", "eval"},         {"evaluate", "eval"},   {"predict", "score"}};

// Levenshtein's distance.
std::size_t edits_between(std::string_view a, std::string_view b) {
  std::vector<std::size_t> edits(b.size() + 1);
  std::iota(edits.begin(), edits.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = edits[0]++;
    for (std::size_t j = 1; j < edits.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(edits[j], std::min({replaced, edits[j] + 1, edits[j - 1] + 1}));
    }
  }
  return edits.back();
}

}  // namespace

std::optional<std::string> meant_by(std::string_view word, std::span<const std::string> names) {
  std::string plain = lower_case(word);
  std::ranges::replace(plain, '_', '-');
  for (const auto& [theirs, ours] : kOtherToolsNames) {
    if (theirs == plain && std::ranges::count(names, ours) > 0) return std::string(ours);
  }
  std::optional<std::string> nearest;
  std::size_t least = plain.size() < 3 ? 1 : plain.size() < 5 ? 2 : 3;
  for (const std::string& name : names) {
    const bool begun = plain.size() >= 3 && name != plain && name.starts_with(plain);
    const std::size_t edits = begun ? 1 : edits_between(plain, name);
    if (edits < least) std::tie(nearest, least) = std::pair(name, edits);
  }
  return nearest;
}

}  // namespace schuss
