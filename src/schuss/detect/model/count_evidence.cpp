#include "schuss/detect/model/count_evidence.h"

#include <algorithm>
#include <cmath>

namespace schuss::detect {

CountLevels CountLevels::fit(const FlowValues& benign, std::uint64_t seen,
                             const FlowSchema& schema) {
  // A count over hours shows on so few flows that on a large network every host would be among the
  // highest hundredth. So no more may lie above its ceiling than a dozen hosts show in a day.
  constexpr std::size_t kMostShownAbove = std::size_t{12} * 24;
  // Such a count may still have been filling when training ended.
  constexpr float kRoomToFill = 1.25F;
  const std::size_t hundredth = benign.rows / 100;
  const std::size_t shown_above =
      std::min<std::size_t>(hundredth, divide_up(kMostShownAbove * benign.rows, seen));

  CountLevels levels;
  std::vector<float> values(benign.rows);
  const auto exceeded_by = [&](std::size_t flows) {
    const auto place = values.end() - 1 - static_cast<std::ptrdiff_t>(flows);
    std::ranges::nth_element(values, place);
    return *place;
  };
  for (std::size_t count = 0; count < schema.host_count_fields(); ++count) {
    for (std::size_t row = 0; row < benign.rows; ++row) {
      values[row] = benign.numbers[row * schema.number_count() + schema.numbers.size() + count];
    }
    if (count < kHostCountNames.size()) {
      levels.busy.push_back(std::max(kLeastHostCount, exceeded_by(benign.rows / 10)));
      levels.ceilings.push_back(std::max(kLeastHostCount, exceeded_by(hundredth)));
    } else {
      const float least = kLeastHourCounts.at(count - kHostCountNames.size());
      levels.ceilings.push_back(std::max(least, kRoomToFill * exceeded_by(shown_above)));
      levels.busy.push_back(levels.ceilings.back());
    }
  }
  return levels;
}

float CountLevels::evidence(std::size_t count, float value) const {
  constexpr float kAboveBusy = 0.5F;
  constexpr float kAboveCeiling = 4;
  if (value <= busy[count]) return 0;
  const float mild = kAboveBusy * std::log(value / busy[count]);
  return value <= ceilings[count] ? mild : mild + kAboveCeiling * std::log(value / ceilings[count]);
}

float CountLevels::most_evidence(const float* values) const {
  float most = 0;
  for (std::size_t count = 0; count < size(); ++count) {
    if (values[count] > busy[count]) most = std::max(most, evidence(count, values[count]));
  }
  return most;
}

}  // namespace schuss::detect
