#include "schuss/metrics/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <tuple>

#include "schuss/base/sort.h"

namespace schuss {
namespace {

// The rows of the margins from `first` on.
double rows_from(const Ranking::Side& side, std::size_t first) {
  if (side.counts.empty()) return static_cast<double>(side.margins.size() - first);
  const std::span<const double> counts = std::span(side.counts).subspan(first);
  return std::accumulate(counts.begin(), counts.end(), 0.0);
}

// Moves `end` down past `margin`, and returns the rows that it passed.
double take_margin(const Ranking::Side& side, std::size_t& end, float margin) {
  double rows = 0;
  for (; end > 0 && side.margins[end - 1] == margin; --end)
    rows += side.counts.empty() ? 1 : side.counts[end - 1];
  return rows;
}

void sort_by_margin(Ranking::Side& side) {
  if (side.counts.empty()) return radix_sort(side.margins);
  std::vector<std::pair<float, double>> rows(side.margins.size());
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = {side.margins[i], side.counts[i]};
  std::ranges::sort(rows);
  for (std::size_t i = 0; i < rows.size(); ++i) std::tie(side.margins[i], side.counts[i]) = rows[i];
}

}  // namespace

Ranking::Ranking(Side negatives, Side positives, Scale scale)
    : negatives_(std::move(negatives)),
      positives_(std::move(positives)),
      scale_(std::move(scale)),
      none_{.positives = rows_from(positives_, 0), .negatives = rows_from(negatives_, 0)} {
  sort_by_margin(negatives_);
  sort_by_margin(positives_);
}

Ranking Ranking::with_scale(Scale scale) const {
  Ranking copy = *this;
  copy.scale_ = std::move(scale);
  return copy;
}

template <class Visit>
void Ranking::for_each_margin(const Visit& visit) const {
  const auto top = [](const Side& side, std::size_t end) {
    return end > 0 ? side.margins[end - 1] : -HUGE_VALF;
  };
  OperatingPoint point = none_;
  std::size_t negatives = negatives_.margins.size();
  std::size_t positives = positives_.margins.size();
  while (negatives + positives > 0) {
    const float margin = std::max(top(negatives_, negatives), top(positives_, positives));
    point.threshold = margin;
    point.false_positives += take_margin(negatives_, negatives, margin);
    point.true_positives += take_margin(positives_, positives, margin);
    visit(point);
  }
}

double Ranking::auc() const {
  OperatingPoint last = none_;
  double wins = 0;
  for_each_margin([&](const OperatingPoint& point) {
    wins += (point.false_positives - last.false_positives) *
            (point.true_positives + last.true_positives) / 2;
    last = point;
  });
  return wins / none_.negatives / none_.positives;
}

double Ranking::average_precision() const {
  double found = 0;
  double sum = 0;
  for_each_margin([&](const OperatingPoint& point) {
    if (point.true_positives > found) sum += (point.true_positives - found) * point.precision();
    found = point.true_positives;
  });
  return sum / none_.positives;
}

// Margins that differ can round to one probability, and no threshold can part those.
void Ranking::for_each_threshold(const std::function<void(const OperatingPoint&)>& visit) const {
  std::optional<OperatingPoint> pending;
  for_each_margin([&](OperatingPoint point) {
    point.threshold = scale_.confidence(static_cast<float>(point.threshold));
    if (pending && point.threshold < pending->threshold) visit(*pending);
    pending = point;
  });
  visit(*pending);
}

OperatingPoint Ranking::at(double threshold) const {
  const auto flagged = [&](const Side& side) {
    const auto first = std::ranges::partition_point(
        side.margins, [&](float margin) { return scale_.confidence(margin) < threshold; });
    return rows_from(side, first - side.margins.begin());
  };
  return {threshold, flagged(positives_), flagged(negatives_), none_.positives, none_.negatives};
}

std::vector<OperatingPoint> Ranking::threshold_table() const {
  constexpr double kMostFlagged = 0.8;  // Beyond it, a threshold hardly selects.
  std::vector<double> thresholds =
      scale_.is_probability ? std::vector{0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1,  0.2, 0.3,
                                          0.4,   0.5,   0.6,   0.7,  0.8,  0.9,  0.95, 0.99}
                            : std::vector{-2.0, -1.5, -1.0, -0.5, -0.25, 0.0, 0.25, 0.5, 1.0, 2.0};
  if (std::ranges::count(thresholds, scale_.threshold) == 0)
    thresholds.insert(std::ranges::upper_bound(thresholds, scale_.threshold), scale_.threshold);
  const double share = none_.positives / (none_.positives + none_.negatives);
  std::vector<OperatingPoint> table;
  for (const double threshold : thresholds) {
    const OperatingPoint point = at(threshold);
    const bool tells = point.flagged() > 0 &&
                       point.flagged_share() <= std::lerp(share, 1, kMostFlagged) &&
                       (table.empty() || point.flagged() < table.back().flagged());
    if (tells || threshold == scale_.threshold) table.push_back(point);
  }
  return table;
}

std::vector<CalibrationBin> Ranking::calibration(std::size_t count) const {
  std::vector<CalibrationBin> bins(count);
  OperatingPoint last = none_;
  for_each_threshold([&](const OperatingPoint& point) {
    const double rows = point.flagged() - last.flagged();
    const double middle = 1 - (point.flagged_share() + last.flagged_share()) / 2;
    CalibrationBin& bin = bins[static_cast<std::size_t>(middle * static_cast<double>(count))];
    bin.rows += rows;
    bin.expected += rows * point.threshold;
    bin.observed += point.true_positives - last.true_positives;
    last = point;
  });
  std::erase_if(bins, [](const CalibrationBin& bin) { return bin.rows == 0; });
  return bins;
}

}  // namespace schuss
