// The ways to make runs: one at a time for any network, and quicker ones for mass action.
#pragma once

#include <memory>

#include "schuss/base/random.h"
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
  double tolerance;  ///< Of leaps.
};

class Simulator {
 public:
  virtual ~Simulator() = default;
  virtual std::size_t runs_abreast() const = 0;
  /// Writes that many runs from the `first`, as [run][time][column].
  virtual void run(std::uint64_t first, double* out) = 0;
};

/// Gives one run its starting counts, and writes its rows. `values` are its counts, parameters and
/// time.
class Recorder {
 public:
  Recorder(const Experiment& experiment, std::uint64_t run);

  void start(std::span<double> values);
  /// Returns the place after the row. It resets the counts of firings.
  double* record(std::span<double> values, double* out);

 private:
  const Network& network_;
  Random random_;
};

[[noreturn]] void report_explosion(const Experiment& experiment, std::span<const double> values);

/// The choice follows from the network and the options, and never from the machine.
std::unique_ptr<Simulator> make_simulator(const Experiment& experiment);

}  // namespace schuss::kinetics
