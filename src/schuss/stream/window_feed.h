// Feeds the trainer from a rank's own rows. An epoch takes the blocks on disk in an order that
// keeps each window a fair sample, and shuffles the rows within each window.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "schuss/stream/windows.h"
#include "schuss/train/feed.h"

namespace schuss {

/// The window that a feed is serving, and the objective on its examples.
class HeldWindow {
 public:
  using MakeObjective = std::function<std::unique_ptr<Objective>(const Examples&)>;

  explicit HeldWindow(MakeObjective make) : make_(std::move(make)) {}

  bool has(std::size_t place) const {
    return place >= window_.first && place < window_.first + window_.rows.size();
  }
  void drop();
  void hold(Window window);

  /// As in Feed.
  std::span<const RowIndex> take(std::size_t first, std::size_t count) const;
  Objective& objective(std::size_t twin);

 private:
  MakeObjective make_;
  Window window_;
  std::vector<std::unique_ptr<Objective>> objectives_;
};

class WindowFeed final : public Feed {
 public:
  /// The references must outlive it.
  WindowFeed(const OwnRows& own, HeldWindow::MakeObjective make, Communicator& ranks,
             ThreadPool& pool);

  Communicator& ranks() const override { return ranks_; }
  std::size_t rows() const override { return own_.total; }
  std::size_t largest_batch() const override { return largest_batch_; }

  void start(const Order& order) override;
  std::span<const RowIndex> take(std::uint64_t epoch, std::size_t first,
                                 std::size_t count) override;
  Objective& objective(std::size_t twin) override { return held_.objective(twin); }

 private:
  const OwnRows& own_;
  Communicator& ranks_;
  ThreadPool& pool_;
  std::size_t largest_batch_;
  std::optional<WindowReader> reader_;
  HeldWindow held_;
  std::uint64_t epoch_ = 0;
};

}  // namespace schuss
