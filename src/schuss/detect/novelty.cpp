#include "schuss/detect/novelty.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "schuss/kernels/arrays.h"
#include "schuss/kernels/flows.h"
#include "schuss/kernels/multiply.h"
#include "schuss/train/trainer.h"

namespace schuss::detect {
namespace {

constexpr std::size_t kMostComponents = 128;
constexpr std::size_t kFlowsForComponent = 16;
constexpr int kRounds = 4;
constexpr double kLeastVariance = 1e-3;

std::vector<MixtureCosts::Match> match_all(const Mixture& mixture, const FlowValues& flows,
                                           const FlowEncoder& encoder, ThreadPool& pool) {
  std::vector<MixtureCosts::Match> matches(flows.rows);
  const auto tasks = static_cast<std::size_t>(pool.threads());
  pool.run(tasks, [&](std::size_t task, int /*thread*/) {
    MixtureCosts costs(mixture, encoder.centres.size());
    Tile tile;
    const Share share(flows.rows, tasks, task, Tile::kRows);
    for (std::size_t first = share.first; first < share.end(); first += Tile::kRows) {
      encoder.encode(flows, first, tile);
      costs.match(tile, &matches[first]);
    }
  });
  return matches;
}

// Every variance gains `floor`, which the first round sets to their mean. Without it a component
// of identical flows would find any other flow infinitely strange.
Mixture estimate(const DenseMatrix& features, std::span<const MixtureCosts::Match> matches,
                 std::size_t components, std::optional<double>& floor) {
  const std::size_t width = features.columns;
  std::vector<double> counts(components);
  std::vector<double> sums(components * width);
  std::vector<double> squares(components * width);
  for (std::size_t row = 0; row < matches.size(); ++row) {
    const std::size_t k = matches[row].component;
    ++counts[k];
    for (std::size_t j = 0; j < width; ++j) {
      const double x = features.values[row * width + j];
      sums[k * width + j] += x;
      squares[k * width + j] += x * x;
    }
  }
  for (std::size_t i = 0; i < squares.size(); ++i) {
    squares[i] = std::max(0.0, squares[i] - sums[i] * sums[i] / std::max(counts[i / width], 1.0));
  }
  const auto flows = static_cast<double>(matches.size());
  const double mean = std::accumulate(squares.begin(), squares.end(), 0.0) / (flows * width);
  if (!floor) floor = std::max(mean, kLeastVariance);

  Mixture mixture;
  for (std::size_t k = 0; k < components; ++k) {
    if (counts[k] == 0) continue;
    mixture.shares.push_back(static_cast<float>(counts[k] / flows));
    for (std::size_t i = k * width; i < (k + 1) * width; ++i) {
      mixture.means.push_back(static_cast<float>(sums[i] / counts[k]));
      mixture.variances.push_back(static_cast<float>(squares[i] / (counts[k] + 1) + *floor));
    }
  }
  return mixture;
}

}  // namespace

Mixture Mixture::fit(const FlowValues& benign, const FlowEncoder& encoder, const Descent& descent) {
  const std::size_t count =
      std::clamp<std::size_t>(benign.rows / kFlowsForComponent, 1, kMostComponents);
  const auto tensors = descent.fit(fmt::format("kmeans({})", count), 0, all_rows(benign.rows), {});
  const Buffer<float>& centres = tensors.at("centres");
  // With equal shares and variances, the best component is the nearest.
  Mixture mixture = {std::vector(count, 1.0F), std::vector(centres.begin(), centres.end()),
                     std::vector(centres.size(), 1.0F)};
  std::optional<double> floor;
  for (int round = 0; round < kRounds; ++round) {
    mixture =
        estimate(std::get<DenseMatrix>(descent.examples.features),
                 match_all(mixture, benign, encoder, descent.pool), mixture.shares.size(), floor);
  }
  return mixture;
}

MixtureCosts::MixtureCosts(const Mixture& mixture, std::size_t number_count)
    : constants_(mixture.shares.size()),
      linear_(mixture.means.size()),
      quadratic_(number_count * constants_.size()),
      squares_(Tile::kRows * number_count),
      costs_(Tile::kRows * constants_.size()) {
  const std::size_t components = constants_.size();
  const std::size_t width = linear_.size() / components;
  for (std::size_t k = 0; k < components; ++k) {
    double constant = -2 * std::log(mixture.shares[k]);
    for (std::size_t j = 0; j < width; ++j) {
      const float mean = mixture.means[k * width + j];
      const float variance = mixture.variances[k * width + j];
      constant += mean * mean / variance + std::log(variance);
      // A category's feature is 0 or 1, and so its own square.
      const bool is_number = j < number_count;
      linear_[j * components + k] = ((is_number ? 0.0F : 1.0F) - 2 * mean) / variance;
      if (is_number) quadratic_[j * components + k] = 1 / variance;
    }
    constants_[k] = static_cast<float>(constant);
  }
}

void MixtureCosts::match(const Tile& tile, Match* out) {
  const std::size_t components = constants_.size();
  const std::size_t numbers = tile.number_count;
  tile.multiply(linear_, constants_, costs_.data());
  if (numbers > 0) {
    kernels::multiply_each(tile.numbers.data(), tile.numbers.data(), squares_.data(),
                           tile.rows * numbers);
    kernels::multiply({tile.rows,
                       components,
                       numbers,
                       {squares_.data(), numbers},
                       {quadratic_.data(), components},
                       {costs_.data(), components},
                       true});
  }
  for (std::size_t row = 0; row < tile.rows; ++row) {
    const float* const costs = &costs_[row * components];
    const std::size_t best = kernels::place_of_least(costs, components);
    out[row] = {static_cast<std::uint32_t>(best), costs[best]};
  }
}

SurpriseScale SurpriseScale::fit(std::vector<float> held_out) {
  constexpr std::size_t kTailFlows = 30;
  std::ranges::sort(held_out);
  const std::size_t count = held_out.size();
  const std::size_t tail = std::clamp<std::size_t>(count / 4, 1, kTailFlows);
  SurpriseScale scale;
  for (std::size_t above = count;; above = std::max(tail, above * 3 / 4)) {
    const float cost = held_out[count - above];
    if (scale.costs.empty() || cost > scale.costs.back()) {
      const auto as_high = held_out.end() - std::ranges::lower_bound(held_out, cost);
      scale.costs.push_back(cost);
      scale.surprises.push_back(std::log(static_cast<float>(count) / static_cast<float>(as_high)));
    }
    if (above == tail) break;
  }
  double excess = 0;
  for (const float cost : std::span(held_out).last(tail)) excess += cost - scale.costs.back();
  scale.tail_cost = static_cast<float>(std::max(1.0, excess / static_cast<double>(tail)));
  return scale;
}

float SurpriseScale::operator()(float cost) const {
  // Counting has no branch to mispredict.
  std::uint32_t next = 0;
  for (const float knot : costs) next += static_cast<std::uint32_t>(knot <= cost);
  if (next == 0) return 0;
  const float excess = cost - costs[next - 1];
  if (next == costs.size()) return surprises.back() + std::log(1 + excess / tail_cost);
  return std::lerp(surprises[next - 1], surprises[next], excess / (costs[next] - costs[next - 1]));
}

}  // namespace schuss::detect
