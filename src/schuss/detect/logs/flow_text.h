// Flows from the text of a file, a pipe or a growing log, through the BlockReader of all text
// files.
#pragma once

#include <string>

#include "schuss/detect/logs/flow_run.h"

namespace schuss::detect {

void read_flow_file(FlowRun& run, const std::string& path);
/// Returns when the source's `should_stop` says so.
void follow_flow_file(FlowRun& run, const std::string& path);

}  // namespace schuss::detect
