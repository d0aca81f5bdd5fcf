#include "schuss/detect/model/novelty.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "schuss/kernels/differences.h"
#include "schuss/pipeline/train.h"

namespace schuss::detect {
namespace {

constexpr std::size_t kMostComponents = 128;
constexpr std::size_t kFlowsForComponent = 16;
constexpr int kRounds = 4;
constexpr double kLeastVariance = 1e-3;

// Every variance gains `floor`, which the first round sets to their mean. Without it a component
// of identical flows would find any other flow infinitely strange.
//
// While a mixture is fitted, its isolations make each cost -2 log of a Gaussian's density times its
// share, without which the widest component would draw ever more flows.
Mixture estimate_from(const DenseMatrix& features, std::span<const MixtureCosts::Match> matches,
                      const Mixture& earlier, std::optional<double>& floor) {
  const std::size_t components = earlier.components;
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
  const double mean = std::accumulate(squares.begin(), squares.end(), 0.0) /
                      (flows * std::max<std::size_t>(width - earlier.ignored, 1));
  if (!floor) floor = std::max(mean, kLeastVariance);

  Mixture mixture = {.ignored = earlier.ignored};
  for (std::size_t k = 0; k < components; ++k) {
    if (counts[k] == 0) continue;
    ++mixture.components;
    mixture.shares.push_back(static_cast<float>(counts[k] / flows));
    double offset = -2 * std::log(counts[k] / flows);
    for (std::size_t i = k * width; i < (k + 1) * width; ++i) {
      mixture.means.push_back(static_cast<float>(sums[i] / counts[k]));
      mixture.variances.push_back(static_cast<float>(squares[i] / (counts[k] + 1) + *floor));
      offset += std::log(mixture.variances.back() / *floor);
    }
    mixture.isolations.push_back(static_cast<float>(offset));
  }
  return mixture;
}

// [component][component], between their means. It is mostly the number of features that differ, to
// a power that sets many far apart from a few; a wide table has more by chance. A little of the
// squared distance, in units of the least variance, keeps a huge difference in one from passing.
std::vector<double> distances_between(const Mixture& mixture, std::size_t fields, double floor) {
  constexpr double kPower = 6;
  constexpr double kWeightOfCount = 4;
  constexpr double kWeightOfSquares = 0.01;
  const std::size_t count = mixture.components;
  const std::size_t width = mixture.means.size() / count;
  std::vector<double> distances(count * count);
  for (std::size_t a = 0; a < count; ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      double differing = 0;
      double squares = 0;
      for (std::size_t j = 0; j < width; ++j) {
        const double gap = mixture.means[a * width + j] - mixture.means[b * width + j];
        differing += std::min(gap * gap, 1.0);
        squares += gap * gap;
      }
      distances[a * count + b] = distances[b * count + a] =
          kWeightOfCount * std::pow(differing / std::sqrt(fields), kPower) +
          kWeightOfSquares * squares / floor;
    }
  }
  return distances;
}

// Calls `take(component, share)` from the least key up, until they have had `share` of all flows.
template <class Key, class Take>
void take_least(const Mixture& mixture, const Key* keys, double share, const Take& take) {
  std::vector<RowIndex> order = all_rows(mixture.components);
  std::ranges::stable_sort(order, {}, [&](RowIndex k) { return keys[k]; });
  for (auto k = order.begin(); k != order.end() && share > 0; share -= mixture.shares[*k++]) {
    take(*k, std::min<double>(share, mixture.shares[*k]));
  }
}

// Attacks that are fewer than the near share cannot vouch for each other. Most flows get no
// isolation at all, or it would drown the differences within their clusters.
void set_isolations(Mixture& mixture, std::span<const double> distances, double weight) {
  constexpr double kNearShare = 1.0 / 6;
  constexpr double kCommonShare = 0.7;
  // Beyond this an isolation grows as a logarithm. It still ranks, but where clusters are tight it
  // stays below the cost of a value that training never had.
  constexpr double kKnee = 300;
  const std::size_t count = mixture.components;
  std::vector<double> means(count);
  for (std::size_t k = 0; k < count; ++k) {
    const double* const from = &distances[k * count];
    take_least(mixture, from, kNearShare,
               [&](RowIndex j, double share) { means[k] += share / kNearShare * from[j]; });
  }
  std::vector<RowIndex> common;
  take_least(mixture, means.data(), kCommonShare,
             [&](RowIndex k, double /*share*/) { common.push_back(k); });
  for (std::size_t k = 0; k < count; ++k) {
    const double excess = weight * std::max(0.0, means[k] - means[common.back()]);
    mixture.isolations[k] = static_cast<float>(kKnee * std::log1p(excess / kKnee));
    mixture.anchors.push_back(
        std::ranges::min(common, {}, [&](RowIndex j) { return distances[k * count + j]; }));
  }
}

// As [component][feature].
std::vector<float> k_means(const Examples& examples, std::size_t count, const Fitting& fitting) {
  // The flows are numbers already, so their preprocessor only has to know the shapes.
  const Dataset data = {"the flows", std::get<DenseMatrix>(examples.features)};
  const std::vector<RowIndex> rows = all_rows(examples.rows());
  const PreparedData prepared = {
      Preprocessor::learn(data, rows, Task::kClustering, {.scale = "none"}, fitting.pool), examples,
      rows};
  const TrainResult result = train(
      prepared, {{.model = fmt::format("kmeans({})", count)}, {.seed = fitting.seed}}, fitting.pool,
      {.skip_evaluation = true, .on_progress = std::bind_front(&Fitting::goes_on, &fitting)});
  const Buffer<float> centres =
      tensor_values(result.trained.model->layout().tensors().front(), result.trained.weights);
  return {centres.begin(), centres.end()};
}

}  // namespace

Mixture Mixture::fit(const FlowValues& benign, const FlowEncoder& encoder, const Fitting& fitting,
                     std::size_t ignored, double isolation_weight) {
  const std::size_t numbers = encoder.centres.size() - ignored;
  const auto write = [&](const Tile& tile, std::size_t flow, std::span<float> row) {
    tile.write_features(flow, row);
    std::ranges::fill(row.subspan(numbers, ignored), 0.0F);
  };
  const Examples examples =
      fitting.examples_of(std::array{&benign}, encoder, encoder.width(), write);
  const std::size_t count =
      std::clamp<std::size_t>(benign.rows / kFlowsForComponent, 1, kMostComponents);
  Mixture mixture = {.components = count,
                     .means = k_means(examples, count, fitting),
                     .variances = std::vector(count * encoder.width(), 1.0F),
                     .ignored = ignored};
  std::optional<double> floor;
  for (int round = 0; round < kRounds; ++round) {
    mixture = estimate_from(std::get<DenseMatrix>(examples.features),
                            mixture.match_all(benign, encoder, fitting.pool), mixture, floor);
  }
  const std::size_t fields = std::max<std::size_t>(numbers + encoder.vocabularies.size(), 1);
  set_isolations(mixture, distances_between(mixture, fields, floor.value_or(1)), isolation_weight);
  return mixture;
}

std::vector<kernels::Least> Mixture::match_all(const FlowValues& flows, const FlowEncoder& encoder,
                                               ThreadPool& pool) const {
  std::vector<MixtureCosts::Match> matches(flows.rows);
  const auto tasks = static_cast<std::size_t>(pool.threads());
  pool.run(tasks, [&](std::size_t task, int /*thread*/) {
    MixtureCosts costs(*this, encoder);
    Tile tile;
    const Share share(flows.rows, tasks, task, Tile::kRows);
    for (std::size_t first = share.first; first < share.end(); first += Tile::kRows) {
      encoder.encode(flows, first, tile);
      costs.match(tile, &matches[first]);
    }
  });
  return matches;
}

MixtureCosts::MixtureCosts(const Mixture& mixture, const FlowEncoder& encoder)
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
    double constant = mixture.isolations.empty() ? 0 : mixture.isolations[k];
    for (std::size_t field = 0; field + 1 < starts.size(); ++field) {
      const bool is_number = field < numbers;
      if (is_number && field >= numbers - mixture.ignored) continue;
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
              mixture_.one_sided, mixture_.ignored},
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

  // At first this falls as an exponential tail would, with that mean excess.
  constexpr int kDoublings = 12;
  const float last_cost = scale.costs.back();
  const float last_surprise = scale.surprises.back();
  for (int doubling = 1; doubling <= kDoublings; ++doubling) {
    const float root = std::ldexp(1.0F, doubling);
    const float cost = last_cost + scale.tail_cost * (root * root - 1);
    if (cost <= scale.costs.back()) continue;
    scale.costs.push_back(cost);
    scale.surprises.push_back(last_surprise + 2 * (root - 1));
  }
  return scale;
}

void SurpriseScale::apply(std::span<const float> flow_costs, float* out) const {
  kernels::apply_ramp({costs, surprises.data(), tail_cost}, flow_costs.data(), flow_costs.size(),
                      out);
}

}  // namespace schuss::detect
