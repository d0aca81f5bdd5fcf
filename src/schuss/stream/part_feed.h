// A pipe that the caller fills, one part at a time. The trainer pauses when a part runs out.
#pragma once

#include <algorithm>

#include "schuss/train/feed.h"

namespace schuss {

class PartFeed final : public Feed {
 public:
  explicit PartFeed(std::size_t epoch_rows) : epoch_rows_(epoch_rows) {}

  /// `position` counts the rows that came before. The rest must last until these are taken.
  void give(Objective& objective, std::span<const RowIndex> rows, std::size_t position) {
    objective_ = &objective;
    rows_ = rows;
    position_ = position;
    offered_ = 0;
  }

  Communicator& ranks() const override { return one_process(); }
  std::size_t rows() const override { return std::size_t{1} << 60; }
  std::size_t largest_batch() const override { return rows(); }
  std::optional<std::size_t> pipe_epoch() const override { return epoch_rows_; }
  void start(const Order& /*order*/) override {}

  std::size_t available(std::size_t /*first*/, std::size_t count) override {
    count = std::min(count, rows_.size() - offered_);
    offered_ += count;
    return count;
  }
  std::span<const RowIndex> take(std::uint64_t /*epoch*/, std::size_t first,
                                 std::size_t count) override {
    return rows_.subspan(first - position_, count);
  }
  Objective& objective(std::size_t /*twin*/) override { return *objective_; }

 private:
  std::size_t epoch_rows_;
  Objective* objective_ = nullptr;
  std::span<const RowIndex> rows_;
  std::size_t position_ = 0;
  std::size_t offered_ = 0;
};

}  // namespace schuss
