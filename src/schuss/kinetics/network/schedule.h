// Events that only set parameters at known times, as an intervention does.
#pragma once

#include "schuss/kinetics/network/draft.h"

namespace schuss::kinetics {

/// If all events are of that kind, replaces them with the parameters' schedules. Such a network can
/// be fitted, and runs in vector lanes.
void schedule_events(Draft& draft);

}  // namespace schuss::kinetics
