// The ways to make runs: one at a time for any network, and quicker ones for mass action.
#pragma once

#include <memory>

#include "schuss/kinetics/network/hazards.h"
#include "schuss/kinetics/simulate/simulate.h"

namespace schuss::kinetics {

/// What all threads share. The network and the options must outlive it.
struct Experiment {
  Experiment(const Network& simulated, const SimulateOptions& chosen);

  const Network& network;
  const SimulateOptions& options;
  std::vector<double> times;
  Hazards hazards;
  std::vector<Effect> effects;
};

class Simulator {
 public:
  virtual ~Simulator() = default;
  virtual std::size_t runs_abreast() const = 0;
  /// Writes that many runs from the `first`, as [run][time][output].
  virtual void run(std::uint64_t first, double* out) = 0;
};

/// The choice follows from the network and the options, and never from the machine.
std::unique_ptr<Simulator> make_simulator(const Experiment& experiment);

}  // namespace schuss::kinetics
