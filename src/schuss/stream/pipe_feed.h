// Learning from rows as they arrive, in one pass, with nothing stored.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "schuss/data/row_runs.h"
#include "schuss/io/pieces.h"
#include "schuss/stream/memory_plan.h"
#include "schuss/stream/notices.h"
#include "schuss/stream/window_feed.h"

namespace schuss {

/// Reads on a thread of its own, one piece ahead.
class Pipe {
 public:
  /// `read` must own all that it uses: waiting for input cannot be broken off, so it may outlive
  /// the pipe. Waits for the first piece, which is larger than the rest.
  Pipe(std::function<Dataset(Pieces&)> read, const MemoryPlan& memory);
  ~Pipe();
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;

  const Dataset& first_piece() const { return first_; }
  /// Every piece in turn, the first too. Throws what reading throws.
  std::optional<Dataset> next();

 private:
  class Slot;
  std::shared_ptr<Slot> slot_;
  Dataset first_;
  bool first_is_taken_ = false;
};

/// Rows come in the pipe's order.
class PipeFeed final : public Feed {
 public:
  /// The references must outlive it.
  PipeFeed(Pipe& pipe, bool needs_labels, Preparation prepare, HeldWindow::MakeObjective make,
           ThreadPool& pool, Notices& notices)
      : pipe_(pipe),
        needs_labels_(needs_labels),
        prepare_(std::move(prepare)),
        pool_(pool),
        notices_(notices),
        held_(std::move(make)) {}

  Communicator& ranks() const override { return one_process(); }
  std::size_t rows() const override { return std::size_t{1} << 60; }
  std::size_t largest_batch() const override { return rows(); }
  std::optional<std::size_t> pipe_epoch() const override { return pipe_.first_piece().rows(); }
  std::size_t available(std::size_t first, std::size_t count) override;

  void start(const Order& order) override { unit_ = order.unit; }
  std::span<const RowIndex> take(std::uint64_t /*epoch*/, std::size_t first,
                                 std::size_t count) override {
    return held_.take(first, count);
  }
  Objective& objective(std::size_t twin) override { return held_.objective(twin); }

 private:
  void read_window(std::size_t first);

  Pipe& pipe_;
  bool needs_labels_;
  Preparation prepare_;
  ThreadPool& pool_;
  Notices& notices_;
  HeldWindow held_;
  std::size_t unit_ = 1;
  RowRun left_over_;  // The rows after the last whole batch.
};

}  // namespace schuss
