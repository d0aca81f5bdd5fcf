#include <cmath>
#include <string>
#include <vector>

#include "schuss/base/random.h"
#include "schuss/detect/logs/host_counts.h"
#include "support/testing.h"

namespace schuss::detect {
namespace {

constexpr double kStart = 1.7e9;
constexpr double kWindow = 4 * 3600;

// One count of each flow, all of which send 10,000 bytes.
std::vector<double> shown(const std::vector<FlowKeys>& flows, HourCount count) {
  constexpr std::size_t kStride = kHostCountNames.size() + kHourCountNames.size() + 1;
  std::vector<double> numbers(kStride * flows.size(), 1e4);
  HostCounts({}, true).add(flows, &numbers[1], kStride, numbers.data());
  std::vector<double> values(flows.size());
  for (std::size_t i = 0; i < flows.size(); ++i) {
    values[i] = numbers[kStride * i + 1 + kHostCountNames.size() + count];
  }
  return values;
}

template <class Gap>
std::vector<FlowKeys> contacts(double seconds, const Gap& gap) {
  std::vector<FlowKeys> flows;
  double time = 0;
  while ((time += gap()) < seconds) flows.push_back(FlowKeys::of(kStart + time, "a", "b", "80"));
  return flows;
}

TEST(HourCounts, AreGeometricSumsThatShowOnceAnHour) {
  std::vector<FlowKeys> flows;
  flows.reserve(1440);
  for (int i = 0; i < 1440; ++i) {
    flows.push_back(FlowKeys::of(kStart + 60 * i, "a", std::to_string(i), std::to_string(i)));
  }
  for (const HourCount count : {kHostsSought, kNewHosts, kPortsSought, kBytesSent}) {
    const std::vector<double> values = shown(flows, count);
    int late = 0;
    for (int i = 0; i < 1440; ++i) {
      if (values[i] == 0) continue;
      const double sum = std::expm1(-60 * (i + 1) / kWindow) / std::expm1(-60 / kWindow);
      EXPECT_NEAR(values[i] / (count == kBytesSent ? 1e4 : 1) / sum, 1, 1e-3);
      late += i >= 720;
    }
    EXPECT_NEAR(late, 11, 1);
  }
}

TEST(HourCounts, TakeNoAnswerForANewPeer) {
  std::vector<FlowKeys> flows;
  for (int i = 0; i < 200; ++i) {
    flows.push_back(FlowKeys::of(kStart + i, std::to_string(i), "a", "53"));
    flows.push_back(FlowKeys::of(kStart + i, "a", std::to_string(i), "3"));
  }
  EXPECT_EQ(std::ranges::max(shown(flows, kNewHosts)), 0);
}

TEST(HourCounts, TellABeaconFromContactsAtRandom) {
  constexpr double kDay = 86'400;
  Random random(3, Purpose::kSampling);
  for (const double period : {5, 45, 200, 500}) {
    const auto jittered = [&] { return period * (0.8 + 0.4 * random.uniform()); };
    EXPECT_GT(std::ranges::max(shown(contacts(kDay, jittered), kRegularMinutes)), 22 * 60)
        << period;
  }
  for (const double mean : {0.5, 2.0, 45.0, 200.0}) {
    const auto exponential = [&] { return -mean * std::log1p(-random.uniform()); };
    EXPECT_EQ(std::ranges::max(shown(contacts(kDay, exponential), kRegularMinutes)), 0) << mean;
  }
}

TEST(HourCounts, KeepABeaconThroughAFloodAndAClockThatGoesBack) {
  std::vector<FlowKeys> flows;
  for (const double start : {kStart + 86'400, kStart}) {
    for (int minute = 0; minute <= 200; ++minute) {
      const double time = start + 60 * minute + 0.5;
      flows.push_back(FlowKeys::of(time, "a", "b", "80"));
      for (int i = 0; start == kStart && minute == 100 && i < 1'000'000; ++i) {
        flows.push_back(FlowKeys::of(time, std::to_string(i), "b", "80"));
      }
    }
  }
  const std::vector<double> values = shown(flows, kRegularMinutes);
  EXPECT_NEAR(std::ranges::max(std::span(values).last(100)), 180, 1);
}

}  // namespace
}  // namespace schuss::detect
