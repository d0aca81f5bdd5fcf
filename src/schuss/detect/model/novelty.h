// The model of benign traffic: clusters, each with a mean and a variance for each feature.
//
// A flow's cost is its distance from the cluster that suits it best,
//
//     cost(x) = min over k of  isolation_k + sum_j (x_j - mean_kj)^2 / variance_kj,
//
// which is linear in x and x^2, and so a matrix product. It is also a sum over features, which says
// why a flow is unusual.
//
// Training data has attacks in it, and they get clusters of their own. A cluster's share of the
// flows does not give those away, since a flood is larger and tighter than most benign clusters,
// and shares change from day to day. Its isolation does: how far it lies from the nearest sizeable
// part of all flows (the distance to a measure; Chazal, Cohen-Steiner and Merigot 2011). Rare
// benign traffic is isolated too, and would use up the budget of false alarms. But it is extreme in
// a few features, where most attacks differ in many, so that distance mostly counts the features
// that differ.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "schuss/detect/model/fitting.h"

namespace schuss::detect {

struct Mixture {
  std::size_t components = 0;
  std::vector<float> means;      ///< [component][feature]
  std::vector<float> variances;  ///< [component][feature]
  /// Detectors from schuss 0.1 have none of the next three, and judge host counts here.
  std::vector<float> isolations;
  std::vector<float> shares;           ///< Of the training flows.
  std::vector<std::uint32_t> anchors;  ///< The nearest component that is not isolated.
  std::size_t one_sided = 0;  ///< So many of the last numbers count only above their means,
  std::size_t ignored = 0;    ///< or else so many do not count at all.

  /// k-means, and then a few rounds of giving each flow to its best component.
  static Mixture fit(const FlowValues& benign, const FlowEncoder& encoder, const Fitting& fitting,
                     std::size_t ignored, double isolation_weight);

  /// Each flow's best component, and its cost there.
  std::vector<kernels::Least> match_all(const FlowValues& flows, const FlowEncoder& encoder,
                                        ThreadPool& pool) const;

  /// The component by which to explain a flow's cost: its own, unless most of that is isolation.
  std::uint32_t reference(kernels::Least match) const {
    const bool is_isolated = !anchors.empty() && 2 * isolations[match.place] > match.value;
    return is_isolated ? anchors[match.place] : match.place;
  }
};

/// Applies a mixture, on one thread.
class MixtureCosts {
 public:
  /// The best component, and the cost there.
  using Match = kernels::Least;

  /// The mixture must outlive it.
  MixtureCosts(const Mixture& mixture, const FlowEncoder& encoder);

  /// Writes a match for each flow.
  void match(const Tile& tile, Match* out);

  /// Writes [suspect][field]: each field's part of the distance from the suspect's component.
  void blame(const Tile& tile, std::span<const Suspect> suspects, float* out) const;

 private:
  const Mixture& mixture_;
  std::vector<float> origins_;
  Buffer<float> constants_;
  Buffer<float> linear_;     // [feature][component]
  Buffer<float> quadratic_;  // [number][component]
  // [component][feature]. For a number, 1 / variance. For a category's value, the whole category's
  // part of the distance.
  Buffer<float> blame_weights_;
  Buffer<float> costs_;
};

/// Turns a cost into -log of the share of benign flows that cost as much. Where too few flows
/// are left to count, the knots go on as the root of the cost, which is a distance in standard
/// deviations. Beyond the last, it rises as a logarithm.
struct SurpriseScale {
  std::vector<float> costs;  ///< Rising.
  std::vector<float> surprises;
  float tail_cost = 1;

  /// From the costs of benign flows that the mixture has not seen.
  static SurpriseScale fit(std::vector<float> held_out);
  void apply(std::span<const float> flow_costs, float* out) const;
};

}  // namespace schuss::detect
