// A study whose runs are spread over ranks. Each run is made by one rank alone.
#pragma once

#include "schuss/base/communicator.h"
#include "schuss/study/study.h"

namespace schuss::study {

/// For Hooks::takes.
bool falls_to(const Job& job, const Design& design, const Communicator& ranks);

/// Gives the first rank's study the runs of all the others.
void gather_runs(Study& study, Communicator& ranks);

}  // namespace schuss::study
