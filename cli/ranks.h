// This process's place in a job that mpirun or srun started.
#pragma once

#include <string>

#include "schuss/base/communicator.h"

namespace schuss::cli {

/// Loads MPI and joins the other ranks, if a launcher has started several. Otherwise it does
/// nothing.
void join_ranks();

/// For a command that each of several ranks would only repeat. Throws UsageError if there are
/// several.
void refuse_ranks();

/// One process, until join_ranks finds more.
Communicator& ranks();

/// Leaves the job, and returns the exit status to end with. A `failure` is printed by one rank
/// only, however many have one. If others have none, and so may be waiting for this one, all are
/// ended.
int leave_ranks(int status, const std::string& failure = "");

}  // namespace schuss::cli
