#include <algorithm>
#include <cmath>

#include "schuss/base/text.h"
#include "schuss/detect/detector.h"

namespace schuss::detect {

// A fresh flow is as likely to fall in any of the n + 1 gaps between n scores, so it exceeds the
// k-th highest with a chance of k / (n + 1). Past the highest, a score is -log of such a chance.
Threshold Threshold::for_budget(std::vector<float> benign_scores, double rate) {
  // Instruction sets round differently, and must not split the flows that tie at the threshold.
  constexpr double kRounding = 1e-3;
  const double allowed = rate * static_cast<double>(benign_scores.size() + 1);
  const auto kth = benign_scores.end() -
                   std::clamp<std::ptrdiff_t>(std::floor(allowed), 1, std::ssize(benign_scores));
  std::ranges::nth_element(benign_scores, kth);
  return {static_cast<float>(*kth + std::max(kRounding, -std::log(allowed))), rate,
          benign_scores.size()};
}

// A count of 20 is within a factor of 1.5 of its mean about 19 times in 20.
std::optional<std::string> Threshold::caveat() const {
  const double needed = std::ceil(std::min(20 / false_alarm_rate, 1e18));
  if (static_cast<double>(flows) >= needed) return std::nullopt;
  return fmt::format(
      "the threshold rests on {} benign flows, so the rate of false alarms may be well off {:g}; "
      "calibrate on {} or more",
      with_commas(flows), false_alarm_rate, with_commas(static_cast<std::uint64_t>(needed)));
}

}  // namespace schuss::detect
