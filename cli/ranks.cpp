#include "ranks.h"

#include <cstdio>
#include <cstdlib>

#include "open_mpi.h"
#include "schuss/base/error.h"
#include "schuss/base/text.h"

namespace schuss::cli {
namespace {

std::unique_ptr<Job> joined_job;

// Slurm sets its count in every step, so there a sign of MPI's own start-up must come with it.
std::size_t launched_ranks() {
  const char* count = std::getenv("OMPI_COMM_WORLD_SIZE");
  if (count == nullptr) count = std::getenv("PMI_SIZE");
  if (count == nullptr && std::getenv("PMIX_RANK") != nullptr) {
    count = std::getenv("SLURM_STEP_NUM_TASKS");
  }
  return count != nullptr ? to_unsigned(count).value_or(1) : 1;
}

}  // namespace

void join_ranks() {
  const std::size_t launched = launched_ranks();
  if (launched <= 1) return;
  joined_job = join_open_mpi();
  if (joined_job->size() == launched) return;
  throw Error("{} ranks were launched, but Open MPI finds {}; use its mpirun, or srun --mpi=pmix",
              launched, joined_job->size());
}

void refuse_ranks() {
  if (launched_ranks() <= 1) return;
  throw UsageError(
      "only train and study share their work among ranks; run this on one, without mpirun");
}

Communicator& ranks() { return joined_job ? *joined_job : one_process(); }

int leave_ranks(int status, const std::string& failure) {
  const Job::Failure fate = joined_job && !failure.empty() ? joined_job->fail() : Job::Failure();
  if (!failure.empty() && fate.is_first) {
    const std::string place = fate.is_general ? "" : fmt::format(" (on rank {})", ranks().rank());
    std::fprintf(stderr, "schuss: %s%s\n", failure.c_str(), place.c_str());
  }
  if (joined_job) joined_job->leave(status, fate);
  return status;
}

}  // namespace schuss::cli
