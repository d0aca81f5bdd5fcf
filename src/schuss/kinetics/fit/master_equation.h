// The exact likelihood, for counts so small that all the states within reach can be listed.
//
// The chances of going from state to state in a time t are exp(Q t), for the generator Q. It is
// found for a short time by uniformisation, and then squared again and again. So its cost grows
// with the logarithm of the rates, where that of sampling paths grows with the rates themselves.
// No term is negative, so single precision keeps the digits of small chances too.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "schuss/base/buffer.h"
#include "schuss/kinetics/paths/walker.h"

namespace schuss::kinetics {

/// Each thread needs its own copy.
class MasterEquation {
 public:
  /// Lists the states that reactions lead to from the starts of `paths`, at these weights. Returns
  /// nothing if there are too many, or if some starting counts are unknown.
  static std::optional<MasterEquation> of(const Problem& problem, const std::vector<Path>& paths,
                                          const VectorXd& weights);

  /// It is kImpossible where some rate is negative, or leads out of the listed states.
  double log_likelihood(const VectorXd& weights);

  /// The computing done so far, in about the unit of Chains::work.
  double work() const { return work_; }

 private:
  struct Jump {
    std::uint32_t from;
    std::uint32_t to;
    double chance;  ///< At each tick of a Poisson clock that is as fast as the fastest state.
  };

  explicit MasterEquation(const Problem& problem) : problem_(problem), walker_(problem) {}

  bool find_jumps(const VectorXd& weights);
  void find_transitions(double ticks, int squarings);
  std::vector<float> after_ticks(std::vector<float> chances, double ticks, std::size_t count);
  std::vector<float> after_units(std::vector<float> chances, double units, double ticks_in_unit);

  const Problem& problem_;
  Walker walker_;
  std::vector<std::vector<double>> states_;
  std::vector<std::uint32_t> targets_;  ///< [state][reaction], and past the states if unlisted.
  std::vector<std::uint32_t> starts_;   ///< For each stretch.
  double longest_ = 0;                  ///< Of the intervals.
  double work_ = 0;

  // These are for the latest weights.
  std::vector<double> totals_;  ///< For each state, the sum of its rates.
  double fastest_ = 0;          ///< The largest of those.
  std::vector<Jump> jumps_;
  /// Each is [from][to], over twice the time of the one before.
  std::vector<Array<float>> transitions_;
};

}  // namespace schuss::kinetics
