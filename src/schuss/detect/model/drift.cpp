#include "schuss/detect/model/drift.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "schuss/base/text.h"
#include "schuss/detect/model/rare_groups.h"

namespace schuss::detect {
namespace {

constexpr std::uint64_t kLeastStretch = 500;
constexpr std::uint64_t kFirstStretch = 10'000;
constexpr std::uint64_t kLongestStretch = 1'000'000;

}  // namespace

void TrafficTally::clear() {
  flows = alerts = 0;
  std::ranges::fill(by_cluster, 0);
}

DriftWatch::DriftWatch(const Detector& detector, Notify notify)
    : detector_(detector), notify_(std::move(notify)), stretch_(detector), length_(kFirstStretch) {}

void DriftWatch::add(const TrafficTally& tally) {
  stretch_.flows += tally.flows;
  stretch_.alerts += tally.alerts;
  std::ranges::transform(stretch_.by_cluster, tally.by_cluster, stretch_.by_cluster.begin(),
                         std::plus());
  if (stretch_.flows < length_) return;
  judge();
  length_ = std::min(2 * length_, kLongestStretch);
}

void DriftWatch::finish() {
  if (stretch_.flows >= kLeastStretch) judge();
}

// Three budgets, and four standard deviations more.
bool DriftWatch::has_too_many_alerts() const {
  const double most =
      3 * detector_.threshold.false_alarm_rate * static_cast<double>(stretch_.flows);
  return static_cast<double>(stretch_.alerts) > most + 4 * std::sqrt(most);
}

// Shares swing by several times between day and night, so it takes a large change.
std::optional<std::size_t> DriftWatch::grown_cluster() const {
  constexpr double kLeastShare = 0.1;
  constexpr double kLeastGrowth = 10;
  const std::vector<float>& trained = detector_.mixture.shares;
  for (std::size_t k = 0; k < trained.size(); ++k) {
    const double share =
        static_cast<double>(stretch_.by_cluster[k]) / static_cast<double>(stretch_.flows);
    if (share > std::max(kLeastShare, kLeastGrowth * trained[k])) return k;
  }
  return std::nullopt;
}

void DriftWatch::judge() {
  const auto share_of = [&](std::uint64_t count) {
    return fmt::format("{:.1f}% of the last {} flows",
                       100 * static_cast<double>(count) / static_cast<double>(stretch_.flows),
                       with_commas(stretch_.flows));
  };
  const bool has_alerts = has_too_many_alerts();
  if (!std::exchange(told_of_alerts_, has_alerts) && has_alerts) {
    notify_(fmt::format(
        "the traffic has drifted: {} are unusual, for a budget of {:g}%; if they are benign, "
        "calibrate on them, or update the detector with train --init",
        share_of(stretch_.alerts), 100 * detector_.threshold.false_alarm_rate));
  }
  // Flows that are like no cluster still have a nearest one.
  const std::optional<std::size_t> grown = has_alerts ? std::nullopt : grown_cluster();
  if (!std::exchange(told_of_growth_, grown.has_value()) && grown) {
    const FlowGroup group = group_of(detector_, *grown);
    notify_(fmt::format(
        "the traffic has drifted: {} are like a group that was {:.2g}% of training ({}); if they "
        "are benign, update the detector with train --init",
        share_of(stretch_.by_cluster[*grown]), 100 * group.share, printable(group.description())));
  }
  stretch_.clear();
}

}  // namespace schuss::detect
