// The processes, or ranks, that share a run. This class is one process alone; the command line has
// a subclass that speaks MPI, so the library itself needs none.
//
// All ranks must make the same calls in the same order, from the thread that made the communicator.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "schuss/base/buffer.h"

namespace schuss {

class Communicator {
 public:
  using Bytes = std::span<const std::byte>;

  virtual ~Communicator() = default;

  virtual std::size_t rank() const { return 0; }
  virtual std::size_t size() const { return 1; }
  /// The ranks on this machine, which share its memory and its cores.
  virtual std::size_t neighbours() const { return 1; }
  /// The first rank is the one that prints and saves.
  bool is_first() const { return rank() == 0; }

  /// Replaces each value with its sum over the ranks.
  virtual void sum(std::span<float> /*values*/) {}
  virtual void sum(std::span<double> /*values*/) {}

  /// Replaces the bytes with those of the first rank.
  virtual void broadcast(std::span<std::byte> /*bytes*/) {}

  /// Sends outgoing[r] to rank r, and returns what each rank sent to this one.
  virtual std::vector<Array<std::byte>> exchange(std::span<const Bytes> outgoing);

  double sum_of(double value);
  bool any(bool holds) { return sum_of(holds ? 1 : 0) > 0; }
  /// Every rank's bytes, in the order of the ranks.
  std::vector<Array<std::byte>> gather(Bytes own);
  /// The first rank's text.
  std::string agree_on(std::string text);
};

Communicator& one_process();

/// How many of `count` items fall to `rank`, when they are dealt to `ranks` in turn.
constexpr std::size_t turns_among(std::size_t count, std::size_t rank, std::size_t ranks) {
  return (count + ranks - 1 - rank) / ranks;
}

}  // namespace schuss
