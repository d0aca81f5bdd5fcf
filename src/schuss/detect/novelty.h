// The model of benign traffic: a mixture of Gaussians with diagonal covariances.
//
// A flow's cost is -2 log of its density under the component that suits it best,
//
//     cost(x) = min over k of  sum_j (x_j - mean_kj)^2 / variance_kj + log variance_kj
//                              - 2 log share_k,
//
// which is linear in x and x^2, and so a matrix product. It is also a sum over features, which says
// why a flow is unusual.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "schuss/detect/descent.h"
#include "schuss/detect/encoder.h"

namespace schuss::detect {

struct Mixture {
  std::vector<float> shares;
  std::vector<float> means;      ///< [component][feature]
  std::vector<float> variances;  ///< [component][feature]

  /// k-means, and then a few rounds of giving each flow to its best component. `benign` are the
  /// first of the descent's examples.
  static Mixture fit(const FlowValues& benign, const FlowEncoder& encoder, const Descent& descent);
};

/// Applies a mixture, on one thread.
class MixtureCosts {
 public:
  struct Match {
    std::uint32_t component;
    float cost;
  };

  MixtureCosts(const Mixture& mixture, std::size_t number_count);

  /// Writes a match for each flow.
  void match(const Tile& tile, Match* out);

 private:
  Buffer<float> constants_;
  Buffer<float> linear_;     // [feature][component]
  Buffer<float> quadratic_;  // [number][component]
  Buffer<float> squares_;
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
  float operator()(float cost) const;
};

}  // namespace schuss::detect
