// Rates that depend on time.
//
// Time is cut into windows, within which a simulator holds it at the midpoint. A window ends where
// a rate jumps, so rates that change in steps are followed exactly. Others change by 2% at most in
// one, and what the midpoint leaves of that is of second order.
#pragma once

#include <span>
#include <vector>

#include "schuss/kinetics/network/network.h"

namespace schuss::kinetics {

struct Window {
  double from;
  double to;

  double midpoint() const { return from + (to - from) / 2; }
};

class Forcing {
 public:
  /// `values` has one for each slot. They and the whole `span` tell what size is usual for a rate.
  Forcing(const Network& network, std::span<const double> values, Window span);

  /// The first window of `rest`.
  Window first_window(std::span<const double> values, Window rest) const;
  /// Those that make up `interval`. Throws Error if they are past the limit.
  std::vector<Window> windows(std::span<const double> values, Window interval) const;

 private:
  /// A part of a rate with the time in it, and no count.
  struct Term {
    Expression formula;
    double negligible;
  };

  const Network& network_;
  std::vector<Term> terms_;
  double shortest_;
};

}  // namespace schuss::kinetics
