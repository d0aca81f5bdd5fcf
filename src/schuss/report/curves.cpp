#include "schuss/report/curves.h"

#include <algorithm>

namespace schuss::report {
namespace {

template <class Moment>
double distance_along(const Moment& moment, Along along) {
  if (along == Along::kSeconds) return moment.seconds;
  return static_cast<double>(along == Along::kExamples ? moment.samples_seen : moment.updates);
}

// Runs of one arm record their points at the same steps, though some may stop sooner.
class CurveMean {
 public:
  void add(std::size_t index, double x, double y) {
    if (index == points_.size()) {
      points_.push_back({x, y});
      counts_.push_back(1);
      return;
    }
    Point& mean = points_[index];
    const double share = 1 / ++counts_[index];
    mean = {mean.x + share * (x - mean.x), mean.y + share * (y - mean.y), std::min(mean.low, y),
            std::max(mean.high, y)};
  }

  std::vector<Point> points() && {
    std::stable_sort(points_.begin(), points_.end(),
                     [](const Point& a, const Point& b) { return a.x < b.x; });
    return std::move(points_);
  }

 private:
  std::vector<Point> points_;
  std::vector<double> counts_;
};

}  // namespace

const char* label_of(Along along) {
  return along == Along::kExamples  ? "examples seen"
         : along == Along::kUpdates ? "updates"
                                    : "seconds";
}

std::vector<Point> loss_curve(std::span<const TrainResult> runs, Along along) {
  CurveMean mean;
  for (const TrainResult& run : runs) {
    const std::vector<HistoryPoint>& history = run.summary.history;
    // The point at which a run blew up would flatten all the others.
    const bool diverged = run.summary.stop_reason == StopReason::kDiverged;
    for (std::size_t i = 0;
         i < history.size() && !(diverged && !(history[i].loss <= 100 * history[0].loss)); ++i) {
      mean.add(i, distance_along(history[i], along), history[i].loss);
    }
  }
  return std::move(mean).points();
}

std::vector<Point> held_out_curve(std::span<const TrainResult> runs,
                                  std::vector<EpochFigures> TrainResult::*curve,
                                  const std::string& key, Along along) {
  CurveMean mean;
  for (const TrainResult& run : runs) {
    std::size_t index = 0;
    for (const auto& [progress, figures] : run.*curve) {
      for (const Figure& figure : figures) {
        if (figure.key == key)
          mean.add(index++, distance_along(progress, along),
                   figure.value * (figure.is_share ? 100 : 1));
      }
    }
  }
  return std::move(mean).points();
}

}  // namespace schuss::report
