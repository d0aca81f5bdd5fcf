#include "schuss/report/curves.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

namespace schuss::report {
namespace {

double distance_along(const HistoryPoint& moment, Along along) {
  if (along == Along::kSeconds) return moment.seconds;
  return static_cast<double>(along == Along::kExamples ? moment.samples_seen : moment.updates);
}

// Where the trace was after that many examples, on a straight line between its points.
std::optional<Point> point_after(const Trace& trace, std::uint64_t samples, Along along) {
  const auto next = std::partition_point(trace.begin(), trace.end(), [&](const HistoryPoint& at) {
    return at.samples_seen < samples;
  });
  if (next == trace.end()) return std::nullopt;
  if (next->samples_seen == samples) return Point{distance_along(*next, along), next->loss};
  if (next == trace.begin()) return std::nullopt;
  const HistoryPoint& before = next[-1];
  const double share = static_cast<double>(samples - before.samples_seen) /
                       static_cast<double>(next->samples_seen - before.samples_seen);
  return Point{std::lerp(distance_along(before, along), distance_along(*next, along), share),
               std::lerp(before.loss, next->loss, share)};
}

}  // namespace

const char* label_of(Along along) {
  return along == Along::kExamples  ? "examples seen"
         : along == Along::kUpdates ? "updates"
                                    : "seconds";
}

std::vector<Point> mean_curve(std::span<const Trace> traces, Along along) {
  const auto reach = [](const Trace& trace) {
    return std::pair(trace.empty() ? 0 : trace.back().samples_seen, trace.size());
  };
  const auto furthest = std::max_element(traces.begin(), traces.end(),
                                         [&](auto& a, auto& b) { return reach(a) < reach(b); });
  std::vector<Point> points;
  if (furthest == traces.end()) return points;
  for (const HistoryPoint& moment : *furthest) {
    Point mean = {0, 0, moment.loss, moment.loss};
    double count = 0;
    for (const Trace& trace : traces) {
      const std::optional<Point> own = point_after(trace, moment.samples_seen, along);
      if (!own) continue;
      ++count;
      mean = {mean.x + (own->x - mean.x) / count, mean.y + (own->y - mean.y) / count,
              std::min(mean.low, own->y), std::max(mean.high, own->y)};
    }
    points.push_back(mean);
  }
  std::stable_sort(points.begin(), points.end(),
                   [](const Point& a, const Point& b) { return a.x < b.x; });
  return points;
}

Trace steady_losses(Trace history, bool diverged) {
  const auto blown = [&](const HistoryPoint& at) { return !(at.loss <= 100 * history[0].loss); };
  if (diverged) history.erase(std::find_if(history.begin(), history.end(), blown), history.end());
  if (history.empty()) return history;
  const std::uint64_t all = history.back().samples_seen;
  const std::uint64_t fewest = std::min<std::uint64_t>(64, all / 16);
  Trace pooled;
  std::uint64_t start = 0;
  std::uint64_t seen = 0;
  double sum = 0;
  for (HistoryPoint at : history) {
    const std::uint64_t count = at.samples_seen - std::exchange(seen, at.samples_seen);
    sum += at.loss * static_cast<double>(count);
    // A last point of few examples is noisy, so it is pooled with the one before.
    const bool waits = seen - start < fewest || (seen < all && 2 * (all - seen) < count);
    if (waits && seen < all) continue;
    at.loss = std::exchange(sum, 0) / static_cast<double>(seen - std::exchange(start, seen));
    pooled.push_back(at);
  }
  return pooled;
}

}  // namespace schuss::report
