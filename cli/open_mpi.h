#pragma once

#include <memory>

#include "schuss/base/communicator.h"

namespace schuss::cli {

class Job : public Communicator {
 public:
  struct Failure {
    bool is_general = true;  ///< Whether every rank has failed.
    bool is_first = true;    ///< Whether this is the lowest rank that has.
  };

  /// Tells the others that this rank has failed, and waits a moment to hear the same from them.
  virtual Failure fail() = 0;
  /// After a failure that is not general, it ends every rank and does not return.
  virtual void leave(int status, Failure failure) = 0;
};

/// Loads the library only now, as it would slow the start of every command, and most machines that
/// run schuss have none. Throws Error if it is missing.
std::unique_ptr<Job> join_open_mpi();

}  // namespace schuss::cli
