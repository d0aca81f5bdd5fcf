#include "schuss/detect/model/novelty.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "schuss/train/trainer.h"

namespace schuss::detect {
namespace {

constexpr std::size_t kMostComponents = 128;
constexpr std::size_t kFlowsForComponent = 16;
constexpr int kRounds = 4;
constexpr double kLeastVariance = 1e-3;

// A mixture while it is fitted. The offsets make each cost -2 log of a Gaussian's density times its
// share, without which the widest component would draw ever more flows.
struct Estimate {
  Mixture mixture;
  std::vector<double> offsets;
};

std::vector<MixtureCosts::Match> match_all(const Estimate& estimate, const FlowValues& flows,
                                           const FlowEncoder& encoder, ThreadPool& pool) {
  std::vector<MixtureCosts::Match> matches(flows.rows);
  const auto tasks = static_cast<std::size_t>(pool.threads());
  pool.run(tasks, [&](std::size_t task, int /*thread*/) {
    MixtureCosts costs(estimate.mixture, encoder, estimate.offsets);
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
Estimate estimate_from(const DenseMatrix& features, std::span<const MixtureCosts::Match> matches,
                       std::size_t components, std::optional<double>& floor) {
  const std::size_t width = features.columns;
  std::vector<double> counts(components);
  std::vector<double> sums(components * width);
  std::vector<double> squares(components * width);
  for (std::size_t row = 0; row < matches.size(); ++row) {
    const std::size_t k = matches[row].place;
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
  std::vector<double> offsets;
  for (std::size_t k = 0; k < components; ++k) {
    if (counts[k] == 0) continue;
    ++mixture.components;
    double& offset = offsets.emplace_back(-2 * std::log(counts[k] / flows));
    for (std::size_t i = k * width; i < (k + 1) * width; ++i) {
      mixture.means.push_back(static_cast<float>(sums[i] / counts[k]));
      mixture.variances.push_back(static_cast<float>(squares[i] / (counts[k] + 1) + *floor));
      offset += std::log(mixture.variances.back());
    }
  }
  return {std::move(mixture), std::move(offsets)};
}

}  // namespace

Mixture Mixture::fit(const FlowValues& benign, const FlowEncoder& encoder,
                     const EncodedFlows& encoded) {
  const std::size_t count =
      std::clamp<std::size_t>(benign.rows / kFlowsForComponent, 1, kMostComponents);
  const auto tensors = encoded.fit(fmt::format("kmeans({})", count), 0, all_rows(benign.rows), {});
  const Buffer<float>& centres = tensors.at("centres");
  Estimate estimate = {
      {count, std::vector(centres.begin(), centres.end()), std::vector(centres.size(), 1.0F)}};
  std::optional<double> floor;
  for (int round = 0; round < kRounds; ++round) {
    estimate = estimate_from(std::get<DenseMatrix>(encoded.examples.features),
                             match_all(estimate, benign, encoder, encoded.pool),
                             estimate.mixture.components, floor);
  }
  return std::move(estimate.mixture);
}

MixtureCosts::MixtureCosts(const Mixture& mixture, const FlowEncoder& encoder,
                           std::span<const double> offsets)
    : mixture_(mixture),
      origins_(encoder.origins()),
      constants_(mixture.components),
      linear_(mixture.means.size()),
      quadratic_(encoder.centres.size() * mixture.components),
      blame_weights_(mixture.means.size()),
      costs_(Tile::kRows * mixture.components) {
  const std::size_t components = mixture.components;
  const std::vector<std::size_t> starts = encoder.field_starts();
  const std::size_t width = starts.back();
  const std::size_t numbers = encoder.centres.size();
  for (std::size_t k = 0; k < components; ++k) {
    std::vector<float> means(&mixture.means[k * width], mixture.means.data() + (k + 1) * width);
    for (std::size_t j = 0; j < origins_.size(); ++j) means[j] -= origins_[j];
    const float* const variances = &mixture.variances[k * width];
    double constant = offsets.empty() ? 0 : offsets[k];
    for (std::size_t field = 0; field + 1 < starts.size(); ++field) {
      const bool is_number = field < numbers;
      if (is_number && field >= numbers - mixture.one_sided) {
        const float slope = 1 / std::sqrt(variances[field]);
        quadratic_[field * components + k] = slope;
        linear_[field * components + k] = -slope * mixture.means[k * width + field];
        blame_weights_[k * width + field] = 1 / variances[field];
        continue;
      }
      float at_zero = 0;
      for (std::size_t j = starts[field]; j < starts[field + 1]; ++j) {
        at_zero += means[j] * means[j] / variances[j];
      }
      for (std::size_t j = starts[field]; j < starts[field + 1]; ++j) {
        // A category's feature is 0 or 1, and so its own square.
        const float slope = ((is_number ? 0.0F : 1.0F) - 2 * means[j]) / variances[j];
        linear_[j * components + k] = slope;
        if (is_number) quadratic_[j * components + k] = 1 / variances[j];
        blame_weights_[k * width + j] = is_number ? 1 / variances[j] : at_zero + slope;
      }
      constant += at_zero;
    }
    constants_[k] = static_cast<float>(constant);
  }
}

void MixtureCosts::match(const Tile& tile, Match* out) {
  const std::size_t components = constants_.size();
  tile.apply({components, origins_.data(), constants_.data(), linear_.data(), quadratic_.data(),
              mixture_.one_sided},
             costs_.data());
  kernels::least_of_rows({tile.rows, components}, costs_.data(), out);
}

void MixtureCosts::blame(const Tile& tile, std::span<const Suspect> suspects, float* out) const {
  const std::size_t width = mixture_.means.size() / mixture_.components;
  for (const auto& [row, component, kind] : suspects) {
    const float* const weights = &blame_weights_[component * width];
    const float* const numbers = tile.numbers_of(row);
    const float* const means = &mixture_.means[component * width];
    kernels::weigh_squared_differences(numbers, means, weights, tile.number_count, out);
    for (std::size_t j = tile.number_count - mixture_.one_sided; j < tile.number_count; ++j) {
      if (numbers[j] < means[j]) out[j] = 0;
    }
    out += tile.number_count;
    for (const std::uint32_t feature : tile.hot_of(row)) *out++ = weights[feature];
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

void SurpriseScale::apply(std::span<const float> flow_costs, float* out) const {
  kernels::apply_ramp({costs, surprises.data(), tail_cost}, flow_costs.data(), flow_costs.size(),
                      out);
}

}  // namespace schuss::detect
