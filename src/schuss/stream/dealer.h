// Passes rows among ranks, so that each ends up with its share.
#pragma once

#include <memory>
#include <vector>

#include "schuss/base/communicator.h"
#include "schuss/stream/row_store.h"

namespace schuss {

/// The totals of the pieces that the ranks have read in one round. Rows are numbered in rank order.
struct Round {
  /// `piece` may have no data.
  Round(const RowRun& piece, Communicator& ranks);

  std::size_t rows_before = 0;  ///< On lower ranks.
  std::size_t rows = 0;
  std::size_t working_bytes = 0;
};

class Dealer {
 public:
  /// With `in_turn`, row i goes to rank i mod N. Otherwise each rank gets as many rows as that
  /// would give it, but keeps its own where it can.
  Dealer(std::shared_ptr<RowStore> store, bool in_turn, Communicator& ranks)
      : store_(std::move(store)), in_turn_(in_turn), ranks_(ranks) {}

  void deal(const RowRun& piece, const Round& round);

  std::size_t dealt() const { return dealt_; }
  const std::shared_ptr<RowStore>& store() const { return store_; }

 private:
  std::vector<RowRun> hands_in_turn(const RowRun& piece, const Round& round) const;
  std::vector<RowRun> hands_in_runs(const RowRun& piece, const Round& round) const;

  std::shared_ptr<RowStore> store_;
  bool in_turn_;
  Communicator& ranks_;
  std::size_t dealt_ = 0;
};

}  // namespace schuss
