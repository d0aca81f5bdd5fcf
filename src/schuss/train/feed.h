// Where rows come from when they are not all in this process's memory.
//
// An epoch has rows() places, and rank r of N fills those that leave r when divided by N. A rank
// holds a window of its own rows at a time, with an objective on them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "schuss/base/communicator.h"
#include "schuss/optim/objective.h"

namespace schuss {

class Feed {
 public:
  struct Order {
    enum Kind { kAsStored, kShuffle, kShuffleInRuns };
    Kind kind;
    std::uint64_t seed;
    std::size_t unit;  ///< Windows start on multiples of it. At most largest_batch().
  };

  virtual ~Feed() = default;

  virtual Communicator& ranks() const = 0;
  /// On all ranks together.
  virtual std::size_t rows() const = 0;
  /// The most rows that every rank can hold at once.
  virtual std::size_t largest_batch() const = 0;

  /// A pipe gives its rows once, and its rows() is only a bound. This is then the number of rows
  /// that schedules and averaging take for an epoch.
  virtual std::optional<std::size_t> pipe_epoch() const { return std::nullopt; }
  /// How many of `count` rows from the `first` are to be taken next. 0 is the end of a pipe.
  virtual std::size_t available(std::size_t /*first*/, std::size_t count) { return count; }

  virtual void start(const Order& order) = 0;

  /// This rank's rows from its `first` in an epoch: `count` of them, or as many as their window
  /// has.
  virtual std::span<const RowIndex> take(std::uint64_t epoch, std::size_t first,
                                         std::size_t count) = 0;

  /// The objective that knows the rows last taken. Those above 0 are its sparse twins.
  virtual Objective& objective(std::size_t twin) = 0;
};

}  // namespace schuss
