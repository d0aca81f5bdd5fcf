// Runs as a block of particles, which can leap and follow rates that depend on time.
#pragma once

#include "schuss/kinetics/simulate/simulators.h"

namespace schuss::kinetics {

/// The network must have no events.
std::unique_ptr<Simulator> make_particle_runs(const Experiment& experiment);

}  // namespace schuss::kinetics
