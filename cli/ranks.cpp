#include "ranks.h"

#include <cstdio>
#include <cstdlib>
#include <optional>

#include "mpi_job.h"
#include "schuss/base/error.h"
#include "schuss/base/text.h"

namespace schuss::cli {
namespace {

std::optional<MpiJob> joined_job;

struct Launch {
  std::size_t ranks = 1;
  std::vector<std::string_view>
      plugins;  // Those that may understand the launcher, likeliest first.
};

Launch find_launch() {
  const auto count = [](const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr ? to_unsigned(value) : std::nullopt;
  };
  if (const auto size = count("OMPI_COMM_WORLD_SIZE")) return {*size, {"openmpi"}};
  if (const auto size = count("PMI_SIZE")) return {*size, {"mpich", "openmpi"}};
  // Slurm sets its count in every step, so there a sign of MPI's own start-up must come with it.
  if (count("PMIX_RANK")) return {count("SLURM_STEP_NUM_TASKS").value_or(1), {"openmpi", "mpich"}};
  return {};
}

}  // namespace

void join_ranks() {
  const Launch launch = find_launch();
  if (launch.ranks <= 1 || joined_job.emplace(launch.plugins).size() == launch.ranks) return;
  throw Error(
      "{} ranks were launched, but MPI finds {}; use the mpirun of the MPI that schuss was built "
      "with, or srun --mpi=pmix",
      launch.ranks, joined_job->size());
}

void refuse_ranks() {
  if (find_launch().ranks <= 1) return;
  throw UsageError(
      "only train and study share their work among ranks; run this on one, without mpirun");
}

Communicator& ranks() { return joined_job ? *joined_job : one_process(); }

int leave_ranks(int status, const std::string& failure) {
  const MpiJob::Failure fate =
      joined_job && !failure.empty() ? joined_job->fail() : MpiJob::Failure();
  if (!failure.empty() && fate.is_first) {
    const std::string place = fate.is_general ? "" : fmt::format(" (on rank {})", ranks().rank());
    std::fprintf(stderr, "schuss: %s%s\n", failure.c_str(), place.c_str());
  }
  if (joined_job) joined_job->leave(status, fate);
  return status;
}

}  // namespace schuss::cli
