#include "schuss/stream/window_feed.h"

#include <algorithm>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/optim/sparse_objective.h"
#include "schuss/train/row_order.h"

namespace schuss {

void HeldWindow::drop() {
  objectives_.clear();
  window_ = {};
}

void HeldWindow::hold(Window window) {
  window_ = std::move(window);
  objectives_.resize(limits::kWeightCopies);
  objectives_[0] = make_(window_.examples);
}

std::span<const RowIndex> HeldWindow::take(std::size_t first, std::size_t count) const {
  const auto rest = std::span(window_.rows).subspan(first - window_.first);
  return rest.first(std::min(count, rest.size()));
}

// Each twin is asked for by one thread only.
Objective& HeldWindow::objective(std::size_t twin) {
  if (!objectives_[twin]) objectives_[twin] = static_cast<SparseObjective&>(*objectives_[0]).twin();
  return *objectives_[twin];
}

WindowFeed::WindowFeed(const OwnRows& own, HeldWindow::MakeObjective make, Communicator& ranks,
                       ThreadPool& pool)
    : own_(own), ranks_(ranks), pool_(pool), held_(std::move(make)) {
  if (own.total < ranks.size()) {
    throw Error("{} ranks need at least as many rows, and there are {}", with_commas(ranks.size()),
                with_commas(own.total));
  }
  std::vector<double> most(ranks.size());
  most[ranks.rank()] = static_cast<double>(own.store ? own.window_rows() : own.total);
  ranks.sum(most);
  largest_batch_ = static_cast<std::size_t>(std::ranges::min(most));
}

void WindowFeed::start(const Order& order) {
  held_.drop();
  const std::size_t longest_share = divide_up(own_.total, ranks_.size());
  const std::size_t units = divide_up(longest_share, order.unit);
  const std::size_t windows = divide_up(units, largest_batch_ / order.unit);
  WindowReader::Pattern pattern = {.window_rows = divide_up(units, windows) * order.unit,
                                   .repeats = true};
  if (order.kind != Order::kAsStored) {
    // Each rank has streams of its own: one for its blocks, and one for each window.
    const auto stream = [order, rank = ranks_.rank(), ranks = ranks_.size()](std::uint64_t epoch,
                                                                             std::size_t part) {
      return Random(order.seed, Purpose::kShuffle, epoch,
                    static_cast<std::uint32_t>(part * ranks + rank));
    };
    pattern.block_shuffle = [stream](std::uint64_t epoch) { return stream(epoch, 0); };
    pattern.arrange = [stream, order](Window& window, std::uint64_t epoch) {
      Random random = stream(epoch, window.first + 1);
      if (order.kind == Order::kShuffle) return random.shuffle(std::span(window.rows));
      shuffle_in_runs(std::vector(window.rows), random, window.rows);
    };
  }
  reader_.emplace(own_, std::move(pattern), pool_);
}

std::span<const RowIndex> WindowFeed::take(std::uint64_t epoch, std::size_t first,
                                           std::size_t count) {
  if (std::exchange(epoch_, epoch) != epoch || !held_.has(first)) {
    held_.drop();
    held_.hold(reader_->read(epoch, first));
  }
  return held_.take(first, count);
}

}  // namespace schuss
