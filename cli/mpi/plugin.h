// What the program asks of MPI. A plug-in answers for one implementation, and is loaded only under
// a launcher: MPI would slow the start of every command, and most machines have none.
//
// Communicator says what the calls mean. MPI's own errors end the job, which is its default.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace schuss::cli {

class MpiPlugin {
 public:
  struct Place {
    int rank = 0;
    int size = 1;
    int neighbours = 1;
  };

  virtual ~MpiPlugin() = default;

  virtual Place start() = 0;
  virtual void finish() = 0;

  virtual void sum(std::span<float> values) = 0;
  virtual void sum(std::span<double> values) = 0;
  virtual void broadcast(std::span<std::byte> bytes) = 0;
  /// Sends outgoing[r] to rank r, and fills incoming[r] from it.
  virtual void exchange(std::span<const std::span<const std::byte>> outgoing,
                        std::span<const std::span<std::byte>> incoming) = 0;

  /// Tells every rank that this one has failed. It waits for none, as they may be stuck.
  virtual void announce_failure() = 0;
  /// After that: for each rank, 1 if it has announced the same by now.
  virtual std::vector<int> failed_ranks() = 0;
};

}  // namespace schuss::cli

/// The plug-in's one symbol.
extern "C" [[gnu::visibility("default")]] schuss::cli::MpiPlugin* schuss_mpi_plugin();
