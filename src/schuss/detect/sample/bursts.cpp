#include "schuss/detect/sample/bursts.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "schuss/detect/logs/host_counts.h"
#include "schuss/detect/model/count_evidence.h"

namespace schuss::detect {
namespace {

// By the number of its stretch, the highest value of a count.
using StretchPeaks = std::map<double, float>;

// In seconds. A job that runs each hour is in a sixth of the longest stretches, and so is usual.
double stretch_length(std::span<const TimedRow> flows) {
  constexpr std::size_t kLeastStretches = 30;
  constexpr std::size_t kMostMinutes = 10;
  std::unordered_set<double> minutes;
  for (const TimedRow& flow : flows) minutes.insert(std::floor(flow.time / 60));
  return 60.0 * std::clamp<std::size_t>(minutes.size() / kLeastStretches, 1, kMostMinutes);
}

// What a tenth of the stretches exceed.
float usual_peak(const StretchPeaks& peaks) {
  std::vector<float> values;
  values.reserve(peaks.size());
  for (const auto& [stretch, peak] : peaks) values.push_back(peak);
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 10);
  std::ranges::nth_element(values, place, std::greater());
  return std::max(kLeastHostCount, *place);
}

// Those with a count high enough to raise alerts, and those in which it rises to that or fades.
std::unordered_set<double> burst_stretches(const StretchPeaks& peaks, float usual) {
  constexpr float kTimesUsual = 3;
  std::unordered_set<double> found;
  for (const auto& [stretch, peak] : peaks) {
    if (peak > kTimesUsual * usual) found.insert({stretch - 1, stretch, stretch + 1});
  }
  return found;
}

}  // namespace

Bursts find_bursts(const FlowValues& flows, const FlowSchema& schema,
                   std::span<const TimedRow> candidates) {
  Bursts bursts;
  if (candidates.empty()) return bursts;
  const double length = stretch_length(candidates);
  const auto stretch_of = [&](const TimedRow& flow) { return std::floor(flow.time / length); };
  std::vector<bool> is_burst(flows.rows);
  for (std::size_t count = 0; count < kHostCountNames.size(); ++count) {
    const auto value_of = [&](const TimedRow& flow) {
      return flows.numbers[flow.row * schema.number_count() + schema.numbers.size() + count];
    };
    StretchPeaks peaks;
    for (const TimedRow& flow : candidates) {
      float& peak = peaks[stretch_of(flow)];
      peak = std::max(peak, value_of(flow));
    }
    const float usual = usual_peak(peaks);
    const std::unordered_set<double> stretches = burst_stretches(peaks, usual);
    for (const TimedRow& flow : candidates) {
      const float value = value_of(flow);
      if (value <= usual || !stretches.contains(stretch_of(flow))) continue;
      is_burst[flow.row] = true;
      if (value * bursts.usual >= bursts.peak * usual) {
        bursts = {{}, kHostCountNames[count], value, usual, flow.time};
      }
    }
  }
  for (std::size_t row = 0; row < flows.rows; ++row) {
    if (is_burst[row]) bursts.rows.push_back(row);
  }
  return bursts;
}

}  // namespace schuss::detect
