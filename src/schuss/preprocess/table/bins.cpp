#include "schuss/preprocess/table/bins.h"

#include <cmath>
#include <numeric>

namespace schuss {
namespace {

constexpr std::size_t kCells = 256;
constexpr double kLeastRowsBesideBin = 15;

// Rows grouped by value, in rising order. All the fitting is done on these few points.
struct Histogram {
  std::vector<double> counts;
  std::vector<double> places;             // The mean value.
  std::vector<std::vector<double>> sums;  // [response][cell]

  std::size_t size() const { return counts.size(); }
};

// The least value of each cell of the histogram. The value of the unlisted rows has a cell to
// itself.
std::vector<float> cell_edges(float usual, std::span<const float> values) {
  std::vector<float> sorted;
  const std::size_t step = divide_up(values.size(), 16 * kCells);
  for (std::size_t i = 0; i < values.size(); i += step) {
    if (!std::isnan(values[i])) sorted.push_back(values[i]);
  }
  std::ranges::sort(sorted);
  std::vector<float> edges = {-HUGE_VALF, usual, std::nextafter(usual, HUGE_VALF)};
  for (std::size_t i = 0; i < sorted.size(); i += divide_up(sorted.size(), kCells)) {
    edges.push_back(sorted[i]);
    // A value that fills a whole cell gets it to itself too.
    if (i + 4 < sorted.size() && sorted[i + 4] == sorted[i])
      edges.push_back(std::nextafter(sorted[i], HUGE_VALF));
  }
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

// A binary search without branches, which on such data would be mispredicted half the time.
std::size_t cell_of(float value, std::span<const float> edges) {
  std::size_t cell = 0;
  for (std::size_t span = edges.size(); span > 1; span -= span / 2) {
    cell += edges[cell + span / 2] <= value ? span / 2 : 0;
  }
  return cell;
}

Histogram make_histogram(std::size_t rows, float usual, std::span<const RowIndex> places,
                         std::span<const float> values, const Responses& responses) {
  const std::vector<float> edges = cell_edges(usual, values);
  const std::size_t stride = 2 + responses.size();  // The count, the values' sum, the responses.
  std::vector<double> table((edges.size() + 1) * stride);
  for (std::size_t i = 0; i < values.size(); ++i) {
    double* cell =
        &table[(std::isnan(values[i]) ? edges.size() : cell_of(values[i], edges)) * stride];
    cell[0] += 1;
    cell[1] += values[i];
    responses.add(places[i], cell + 2);
  }
  // The rows that were not listed hold what is left of each total.
  double* const rest = &table[cell_of(usual, edges) * stride];
  rest[0] += static_cast<double>(rows - values.size());
  rest[1] += static_cast<double>(rows - values.size()) * usual;
  for (std::size_t k = 0; k < responses.size(); ++k) {
    double listed = 0;
    for (std::size_t cell = 0; cell <= edges.size(); ++cell) listed += table[cell * stride + 2 + k];
    rest[2 + k] += responses.totals()[k] - listed;
  }

  Histogram cells = {.sums = std::vector<std::vector<double>>(responses.size())};
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const double* cell = &table[i * stride];
    if (cell[0] == 0) continue;
    cells.counts.push_back(cell[0]);
    cells.places.push_back(cell[1] / cell[0]);
    for (std::size_t k = 0; k < responses.size(); ++k) cells.sums[k].push_back(cell[2 + k]);
  }
  return cells;
}

// Forward selection among bins of every width. For a candidate r, with the part of it that the
// chosen features cannot express written r', adding it lowers the squared error by <r', y>^2 /
// |r'|^2.
class BinSearch {
 public:
  BinSearch(Histogram cells, const Responses& responses)
      : cells_(std::move(cells)), responses_(responses) {
    std::vector<double> below(cells_.size() + 1);
    std::partial_sum(cells_.counts.begin(), cells_.counts.end(), below.begin() + 1);
    rows_ = below.back();
    const std::size_t last = cells_.size() - 1;
    for (std::size_t width = 1; width < 2 * last; width *= 2) {
      for (std::size_t low = 0; low < last; low += divide_up(width, 4)) {
        const std::size_t high = std::min(low + width, last);
        if (std::min(below[high], rows_ - below[low + 1]) >= kLeastRowsBesideBin)
          propose(low, high);
      }
    }
    include(std::vector<double>(cells_.size(), 1));
    include(cells_.places);
  }

  std::vector<Bin> choose(std::size_t most) {
    std::vector<Bin> bins;
    while (bins.size() < most && !candidates_.empty()) {
      const std::vector<double> reduction = reductions();
      const auto best = std::ranges::max_element(reduction);
      if (*best < least_reduction()) break;
      Bin bin = candidates_[best - reduction.begin()].bin;
      std::vector<double> feature;
      for (const double place : cells_.places) feature.push_back(bin(static_cast<float>(place)));
      bin.mean = static_cast<float>(dot(feature, cells_.counts) / rows_);
      include(std::move(feature));
      bins.push_back(bin);
    }
    return bins;
  }

 private:
  struct Candidate {
    std::size_t low;
    std::size_t high;
    Bin bin;
    double norm;  // |r'|^2
  };

  static double dot(const std::vector<double>& a, const std::vector<double>& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  }

  void propose(std::size_t low, std::size_t high) {
    const Bin bin = {static_cast<float>(cells_.places[low]),
                     static_cast<float>(cells_.places[high])};
    if (bin.high - bin.low < 1e-4F) return;
    double norm = std::reduce(cells_.counts.begin() + high, cells_.counts.end());
    for (std::size_t i = low + 1; i < high; ++i) {
      const double value =
          (cells_.places[i] - cells_.places[low]) / (cells_.places[high] - cells_.places[low]);
      norm += cells_.counts[i] * value * value;
    }
    candidates_.push_back({low, high, bin, norm});
  }

  // The sum of r * terms over the cells, for each candidate r. Running sums make each one O(1).
  std::vector<double> products_with(const std::vector<double>& terms) const {
    std::vector<double> sums(terms.size() + 1);
    std::vector<double> moments(terms.size() + 1);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      sums[i + 1] = sums[i] + terms[i];
      moments[i + 1] = moments[i] + terms[i] * cells_.places[i];
    }
    std::vector<double> products;
    products.reserve(candidates_.size());
    for (const auto& [low, high, bin, norm] : candidates_) {
      const double start = cells_.places[low];
      const double slope = moments[high] - moments[low] - start * (sums[high] - sums[low]);
      products.push_back(slope / (cells_.places[high] - start) + sums.back() - sums[high]);
    }
    return products;
  }

  // Makes `feature` orthonormal to those before it, and takes it out of the responses and norms.
  void include(std::vector<double> feature) {
    const auto weighted = [&] {
      std::vector<double> terms(feature.size());
      std::ranges::transform(feature, cells_.counts, terms.begin(), std::multiplies());
      return terms;
    };
    for (const std::vector<double>& earlier : basis_) {
      const double overlap = dot(weighted(), earlier);
      for (std::size_t i = 0; i < feature.size(); ++i) feature[i] -= overlap * earlier[i];
    }
    const double length = std::sqrt(dot(weighted(), feature));
    for (double& value : feature) value /= length;
    const std::vector<double> terms = weighted();
    for (std::vector<double>& sums : cells_.sums) {
      const double overlap = dot(sums, feature);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] -= overlap * terms[i];
    }
    const std::vector<double> overlaps = products_with(terms);
    for (std::size_t i = 0; i < overlaps.size(); ++i)
      candidates_[i].norm -= overlaps[i] * overlaps[i];
    basis_.push_back(std::move(feature));
  }

  // In units of the responses' variance, so that for pure noise each reduction is chi-squared.
  std::vector<double> reductions() const {
    std::vector<double> reductions(candidates_.size());
    for (std::size_t k = 0; k < responses_.size(); ++k) {
      if (responses_.variances()[k] <= 0) continue;
      const std::vector<double> products = products_with(cells_.sums[k]);
      for (std::size_t i = 0; i < reductions.size(); ++i) {
        if (candidates_[i].norm < 0.5) continue;
        reductions[i] +=
            products[i] * products[i] / (candidates_[i].norm * responses_.variances()[k]);
      }
    }
    return reductions;
  }

  // Noise passes the first bound with probability under e^-6 (Laurent and Massart 2000). The second
  // rejects bins that explain under 0.03% of the variance, however significant that is.
  double least_reduction() const {
    constexpr double kSurprise = 6;
    const auto freedom = static_cast<double>(responses_.size());
    return std::max(freedom + 2 * std::sqrt(freedom * kSurprise) + 2 * kSurprise,
                    3e-4 * rows_ * freedom);
  }

  Histogram cells_;  // Its sums become those of the residuals.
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
  totals_.resize(training.task == Task::kRegression
                     ? std::min(answers_.target_count, kMostResponses)
                     : kMostResponses);
  for (const RowIndex row : rows) add(row, totals_.data());
  if (training.task == Task::kRegression) {
    for (std::size_t t = 0; t < totals_.size(); ++t) {
      double squares = 0;
      for (const RowIndex row : rows)
        squares += std::pow(answers_.target(row, t) - totals_[t] / count, 2);
      variances_.push_back(squares / count);
    }
    return;
  }
  while (totals_.back() == 0) totals_.pop_back();
  // The indicators sum to 1. Dividing by p, not p (1 - p), allows for that, as in Pearson's test.
  for (const double total : totals_) variances_.push_back(total / count);
}

std::vector<Bin> find_bins(std::size_t rows, float usual, std::span<const RowIndex> places,
                           std::span<const float> values, const Responses& responses,
                           std::size_t most) {
  if (most == 0 || responses.size() == 0) return {};
  Histogram cells = make_histogram(rows, usual, places, values, responses);
  if (cells.size() < 3) return {};
  std::vector<Bin> bins = BinSearch(std::move(cells), responses).choose(most);
  std::ranges::sort(bins, {}, [](const Bin& bin) { return std::pair(bin.low, bin.high); });
  return bins;
}

}  // namespace schuss
