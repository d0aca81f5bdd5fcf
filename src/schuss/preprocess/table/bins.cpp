#include "schuss/preprocess/table/bins.h"

#include <cmath>
#include <numeric>

namespace schuss {
namespace {

constexpr std::size_t kBins = 256;
constexpr double kLeastRowsBesideRamp = 15;

// Rows grouped by value, in rising order. All the fitting is done on these few points.
struct Bins {
  std::vector<double> counts;
  std::vector<double> places;             // The mean value.
  std::vector<std::vector<double>> sums;  // [response][bin]

  std::size_t size() const { return counts.size(); }
};

// The least value of each bin. The usual value has a bin to itself.
std::vector<float> bin_edges(float usual, std::span<const float> values) {
  std::vector<float> sorted;
  const std::size_t step = divide_up(values.size(), 16 * kBins);
  for (std::size_t i = 0; i < values.size(); i += step) {
    if (!std::isnan(values[i])) sorted.push_back(values[i]);
  }
  std::ranges::sort(sorted);
  std::vector<float> edges = {-HUGE_VALF, usual, std::nextafter(usual, HUGE_VALF)};
  for (std::size_t i = 0; i < sorted.size(); i += divide_up(sorted.size(), kBins)) {
    edges.push_back(sorted[i]);
    // A value that fills a whole bin gets it to itself too.
    if (i + 4 < sorted.size() && sorted[i + 4] == sorted[i])
      edges.push_back(std::nextafter(sorted[i], HUGE_VALF));
  }
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

// A binary search without branches, which on such data would be mispredicted half the time.
std::size_t bin_of(float value, std::span<const float> edges) {
  std::size_t bin = 0;
  for (std::size_t span = edges.size(); span > 1; span -= span / 2) {
    bin += edges[bin + span / 2] <= value ? span / 2 : 0;
  }
  return bin;
}

Bins make_bins(std::size_t rows, float usual, std::span<const RowIndex> places,
               std::span<const float> values, const Responses& responses) {
  const std::vector<float> edges = bin_edges(usual, values);
  const std::size_t stride = 2 + responses.size();  // The count, the values' sum, the responses.
  std::vector<double> table((edges.size() + 1) * stride);
  for (std::size_t i = 0; i < values.size(); ++i) {
    double* bin =
        &table[(std::isnan(values[i]) ? edges.size() : bin_of(values[i], edges)) * stride];
    bin[0] += 1;
    bin[1] += values[i];
    responses.add(places[i], bin + 2);
  }
  // The rows that were not listed hold what is left of each total.
  double* const rest = &table[bin_of(usual, edges) * stride];
  rest[0] += static_cast<double>(rows - values.size());
  rest[1] += static_cast<double>(rows - values.size()) * usual;
  for (std::size_t k = 0; k < responses.size(); ++k) {
    double listed = 0;
    for (std::size_t bin = 0; bin <= edges.size(); ++bin) listed += table[bin * stride + 2 + k];
    rest[2 + k] += responses.totals()[k] - listed;
  }

  Bins bins = {.sums = std::vector<std::vector<double>>(responses.size())};
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const double* bin = &table[i * stride];
    if (bin[0] == 0) continue;
    bins.counts.push_back(bin[0]);
    bins.places.push_back(bin[1] / bin[0]);
    for (std::size_t k = 0; k < responses.size(); ++k) bins.sums[k].push_back(bin[2 + k]);
  }
  return bins;
}

// Forward selection among ramps of every width. For a candidate r, with the part of it that the
// chosen features cannot express written r', adding it lowers the squared error by <r', y>^2 /
// |r'|^2.
class RampSearch {
 public:
  RampSearch(Bins bins, const Responses& responses)
      : bins_(std::move(bins)), responses_(responses) {
    std::vector<double> below(bins_.size() + 1);
    std::partial_sum(bins_.counts.begin(), bins_.counts.end(), below.begin() + 1);
    rows_ = below.back();
    const std::size_t last = bins_.size() - 1;
    for (std::size_t width = 1; width < 2 * last; width *= 2) {
      for (std::size_t low = 0; low < last; low += divide_up(width, 4)) {
        const std::size_t high = std::min(low + width, last);
        if (std::min(below[high], rows_ - below[low + 1]) >= kLeastRowsBesideRamp)
          propose(low, high);
      }
    }
    include(std::vector<double>(bins_.size(), 1));
    include(bins_.places);
  }

  std::vector<Ramp> choose(std::size_t most) {
    std::vector<Ramp> ramps;
    while (ramps.size() < most && !candidates_.empty()) {
      const std::vector<double> gain = gains();
      const auto best = std::ranges::max_element(gain);
      if (*best < least_gain()) break;
      Ramp ramp = candidates_[best - gain.begin()].ramp;
      std::vector<double> feature;
      for (const double place : bins_.places) feature.push_back(ramp(static_cast<float>(place)));
      ramp.mean = static_cast<float>(dot(feature, bins_.counts) / rows_);
      include(std::move(feature));
      ramps.push_back(ramp);
    }
    return ramps;
  }

 private:
  struct Candidate {
    std::size_t low;
    std::size_t high;
    Ramp ramp;
    double norm;  // |r'|^2
  };

  static double dot(const std::vector<double>& a, const std::vector<double>& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  }

  void propose(std::size_t low, std::size_t high) {
    const Ramp ramp = {static_cast<float>(bins_.places[low]),
                       static_cast<float>(bins_.places[high])};
    if (ramp.high - ramp.low < 1e-4F) return;
    double norm = std::reduce(bins_.counts.begin() + high, bins_.counts.end());
    for (std::size_t i = low + 1; i < high; ++i) {
      const double value =
          (bins_.places[i] - bins_.places[low]) / (bins_.places[high] - bins_.places[low]);
      norm += bins_.counts[i] * value * value;
    }
    candidates_.push_back({low, high, ramp, norm});
  }

  // The sum of r * terms over the bins, for each candidate r. Running sums make each one O(1).
  std::vector<double> products_with(const std::vector<double>& terms) const {
    std::vector<double> sums(terms.size() + 1);
    std::vector<double> moments(terms.size() + 1);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      sums[i + 1] = sums[i] + terms[i];
      moments[i + 1] = moments[i] + terms[i] * bins_.places[i];
    }
    std::vector<double> products;
    products.reserve(candidates_.size());
    for (const auto& [low, high, ramp, norm] : candidates_) {
      const double start = bins_.places[low];
      const double slope = moments[high] - moments[low] - start * (sums[high] - sums[low]);
      products.push_back(slope / (bins_.places[high] - start) + sums.back() - sums[high]);
    }
    return products;
  }

  // Makes `feature` orthonormal to those before it, and takes it out of the responses and norms.
  void include(std::vector<double> feature) {
    const auto weighted = [&] {
      std::vector<double> terms(feature.size());
      std::ranges::transform(feature, bins_.counts, terms.begin(), std::multiplies());
      return terms;
    };
    for (const std::vector<double>& earlier : basis_) {
      const double overlap = dot(weighted(), earlier);
      for (std::size_t i = 0; i < feature.size(); ++i) feature[i] -= overlap * earlier[i];
    }
    const double length = std::sqrt(dot(weighted(), feature));
    for (double& value : feature) value /= length;
    const std::vector<double> terms = weighted();
    for (std::vector<double>& sums : bins_.sums) {
      const double overlap = dot(sums, feature);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] -= overlap * terms[i];
    }
    const std::vector<double> overlaps = products_with(terms);
    for (std::size_t i = 0; i < overlaps.size(); ++i)
      candidates_[i].norm -= overlaps[i] * overlaps[i];
    basis_.push_back(std::move(feature));
  }

  // In units of the responses' variance, so that for pure noise each gain is chi-squared.
  std::vector<double> gains() const {
    std::vector<double> gains(candidates_.size());
    for (std::size_t k = 0; k < responses_.size(); ++k) {
      if (responses_.variances()[k] <= 0) continue;
      const std::vector<double> products = products_with(bins_.sums[k]);
      for (std::size_t i = 0; i < gains.size(); ++i) {
        if (candidates_[i].norm < 0.5) continue;
        gains[i] += products[i] * products[i] / (candidates_[i].norm * responses_.variances()[k]);
      }
    }
    return gains;
  }

  // Noise passes the first bound with probability under e^-6 (Laurent and Massart 2000). The second
  // keeps out what is significant only because there are many rows.
  double least_gain() const {
    constexpr double kSurprise = 6;
    const auto freedom = static_cast<double>(responses_.size());
    return std::max(freedom + 2 * std::sqrt(freedom * kSurprise) + 2 * kSurprise,
                    3e-4 * rows_ * freedom);
  }

  Bins bins_;  // Its sums become those of the residuals.
  const Responses& responses_;
  double rows_ = 0;
  std::vector<Candidate> candidates_;
  std::vector<std::vector<double>> basis_;
};

}  // namespace

Responses::Responses(const TrainingRows& training, std::span<const RowIndex> rows)
    : answers_(training.answers) {
  if (training.task == Task::kClustering) return;
  const auto count = static_cast<double>(rows.size());
  totals_.resize(training.task == Task::kRegression ? 1 : kMostResponses);
  for (const RowIndex row : rows) add(row, totals_.data());
  if (training.task == Task::kRegression) {
    double squares = 0;
    for (const RowIndex row : rows)
      squares += std::pow(answers_.targets[row] - totals_[0] / count, 2);
    variances_ = {squares / count};
    return;
  }
  while (totals_.back() == 0) totals_.pop_back();
  // The indicators sum to 1. Dividing by p, not p (1 - p), allows for that, as in Pearson's test.
  for (const double total : totals_) variances_.push_back(total / count);
}

std::vector<Ramp> find_ramps(std::size_t rows, float usual, std::span<const RowIndex> places,
                             std::span<const float> values, const Responses& responses,
                             std::size_t most) {
  if (most == 0 || responses.size() == 0) return {};
  Bins bins = make_bins(rows, usual, places, values, responses);
  if (bins.size() < 3) return {};
  std::vector<Ramp> ramps = RampSearch(std::move(bins), responses).choose(most);
  std::ranges::sort(ramps, {}, [](const Ramp& ramp) { return std::pair(ramp.low, ramp.high); });
  return ramps;
}

}  // namespace schuss
