// The model of benign traffic: clusters, each with a mean and a variance for each feature.
//
// A flow's cost is its distance from the cluster that suits it best,
//
//     cost(x) = min over k of  sum_j (x_j - mean_kj)^2 / variance_kj,
//
// which is linear in x and x^2, and so a matrix product. It is also a sum over features, which says
// why a flow is unusual. It takes no account of a cluster's share of the flows, since those shares
// change from day to day. Nor does a host count add to it from below the mean: hosts are less busy
// than usual each night, and seem so at the start of each run.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "schuss/detect/model/encoded_flows.h"
#include "schuss/detect/model/encoder.h"

namespace schuss::detect {

struct Mixture {
  std::size_t components = 0;
  std::vector<float> means;      ///< [component][feature]
  std::vector<float> variances;  ///< [component][feature]
  std::size_t one_sided = 0;     ///< So many of the last numbers count only above their means.

  /// k-means, and then a few rounds of giving each flow to its best component. `benign` are the
  /// first of the encoded flows.
  static Mixture fit(const FlowValues& benign, const FlowEncoder& encoder,
                     const EncodedFlows& encoded);
};

/// Applies a mixture, on one thread.
class MixtureCosts {
 public:
  /// The best component, and the cost there.
  using Match = kernels::Least;

  /// The mixture must outlive it. Each component's offset, if there are any, adds to its costs.
  MixtureCosts(const Mixture& mixture, const FlowEncoder& encoder,
               std::span<const double> offsets = {});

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

/// Turns a cost into -log of the share of benign flows that cost as much. Beyond the last knot,
/// where too few flows are left to count, that share falls as a power of the cost.
struct SurpriseScale {
  std::vector<float> costs;  ///< Rising.
  std::vector<float> surprises;
  float tail_cost = 1;

  /// From the costs of benign flows that the mixture has not seen.
  static SurpriseScale fit(std::vector<float> held_out);
  void apply(std::span<const float> flow_costs, float* out) const;
};

}  // namespace schuss::detect
