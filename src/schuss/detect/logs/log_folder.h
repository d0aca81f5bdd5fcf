// The flow logs in a folder, among whatever else a sensor writes there.
#pragma once

#include <string>
#include <vector>

#include "schuss/detect/logs/flow_run.h"

namespace schuss::detect {

bool is_folder(const std::string& path);

/// The logs at any depth that suit the run's schema or, if it has none yet, that have the folder's
/// main layout. They are in the order of their first flows, whatever their names. With
/// `ends_with_live`, the last is the one that is being written, though it may have no flow yet.
/// A notice lists the other files. Throws Error if there is no such log.
std::vector<std::string> logs_in(const std::string& folder, FlowRun& run, bool ends_with_live);

}  // namespace schuss::detect
