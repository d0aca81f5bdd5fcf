#pragma once

#include <span>
#include <string_view>

#include "mpi/plugin.h"
#include "schuss/base/communicator.h"

namespace schuss::cli {

/// The ranks that a launcher started.
class MpiJob final : public Communicator {
 public:
  struct Failure {
    bool is_general = true;  ///< Whether every rank has failed.
    bool is_first = true;    ///< Whether this is the lowest rank that has.
  };

  /// Joins through the first of these plug-ins that is installed. Throws Error if none is.
  explicit MpiJob(std::span<const std::string_view> families);

  std::size_t rank() const override { return place_.rank; }
  std::size_t size() const override { return place_.size; }
  std::size_t neighbours() const override { return place_.neighbours; }

  void sum(std::span<float> values) override { mpi_.sum(values); }
  void sum(std::span<double> values) override { mpi_.sum(values); }
  void broadcast(std::span<std::byte> bytes) override { mpi_.broadcast(bytes); }
  std::vector<Array<std::byte>> exchange(std::span<const Bytes> outgoing) override;

  /// Tells the others that this rank has failed, and waits a moment to hear the same from them.
  Failure fail();
  /// After a failure that is not general, it ends every rank and does not return.
  void leave(int status, Failure failure);

 private:
  MpiPlugin& mpi_;
  MpiPlugin::Place place_ = mpi_.start();
};

}  // namespace schuss::cli
