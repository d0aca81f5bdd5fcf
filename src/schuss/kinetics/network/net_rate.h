// A net rate, such as kf*A - kr*B, is the difference of two propensities. Taken as one propensity
// it gives nearly the right means, but none of the noise of the firings that cancel.
//
// Not every difference is a net rate. In k*A*(A - 1), k*(N - X) and b*X*(1 - X/K) it is a factor of
// a single propensity. So a law is multiplied out into signed terms, with such factors kept whole,
// and is then judged by where it turns negative. A difference of constants is one number.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schuss/kinetics/network/network.h"

namespace schuss::kinetics {

/// A reaction as it was written, in slots.
struct WrittenReaction {
  std::string name;
  Expression law;
  std::map<std::size_t, double> reactants;  ///< From species to stoichiometry.
  std::map<std::size_t, double> products;
  bool reversible = false;  ///< Whether the file says so.
};

struct Propensities {
  Expression forward;
  Expression reverse;
};

class NetRateSplitter {
 public:
  /// The network needs only its slots and their values. Its parameters from `first_constant` on,
  /// such as volumes, are not rate constants. Reactions do not change the `boundary` species.
  NetRateSplitter(const Network& network, std::size_t first_constant, std::vector<bool> boundary);

  /// The two directions of a net rate, or nothing if the law is one propensity. Throws Error if it
  /// may be a net rate, but the directions are not clear.
  std::optional<Propensities> split(const WrittenReaction& reaction);

 private:
  class Analysis;

  std::size_t species_;
  std::size_t first_constant_;
  std::vector<bool> boundary_;
  std::vector<double> values_;  ///< For each slot, as the file gives it.
  std::vector<double> probe_;   ///< For each slot, a value at which to try formulas.
};

}  // namespace schuss::kinetics
