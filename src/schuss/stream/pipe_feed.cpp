#include "schuss/stream/pipe_feed.h"

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "schuss/base/error.h"
#include "schuss/stream/counted_rows.h"
#include "schuss/train/trainer.h"

namespace schuss {

// Holds one piece between the two threads.
class Pipe::Slot {
 public:
  void put(Dataset piece) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !piece_ || closed_; });
    if (closed_) throw Error("the pipe is no longer read");
    piece_ = std::move(piece);
    changed_.notify_all();
  }

  std::optional<Dataset> get() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return piece_ || closed_; });
    if (!piece_ && failure_) std::rethrow_exception(failure_);
    changed_.notify_all();
    return std::exchange(piece_, std::nullopt);
  }

  void close(std::exception_ptr failure) {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    failure_ = std::move(failure);
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Dataset> piece_;
  bool closed_ = false;
  std::exception_ptr failure_;
};

Pipe::Pipe(std::function<Dataset(Pieces&)> read, const MemoryPlan& memory)
    : slot_(std::make_shared<Slot>()) {
  std::thread([slot = slot_, read = std::move(read), memory] {
    Pieces pieces = {memory.piece * 2, memory.piece / 2,
                     [&](Dataset piece) { slot->put(std::move(piece)); }};
    try {
      slot->put(read(pieces));
      slot->close(nullptr);
    } catch (...) {
      slot->close(std::current_exception());
    }
  }).detach();
  first_ = slot_->get().value();
  first_.sample_share = 1;
}

Pipe::~Pipe() { slot_->close(nullptr); }

std::optional<Dataset> Pipe::next() {
  return std::exchange(first_is_taken_, true) ? slot_->get() : first_;
}

std::size_t PipeFeed::available(std::size_t first, std::size_t count) {
  if (!held_.has(first)) read_window(first);
  return held_.has(first) ? held_.take(first, count).size() : 0;
}

void PipeFeed::read_window(std::size_t first) {
  std::vector<RowRun> runs;
  if (left_over_.count > 0) runs.push_back(left_over_);
  std::size_t count = left_over_.count;
  while (count < unit_) {
    std::optional<Dataset> piece = pipe_.next();
    if (!piece) break;
    if (first == 0) piece->notices.clear();  // They came with the first piece.
    runs.push_back(CountedRows{needs_labels_}(whole_run(std::move(*piece))));
    count += runs.back().count;
  }
  if (count == 0) return;
  const RowRun all = runs.size() == 1 ? runs[0] : whole_run(gather_rows(std::move(runs)));
  const std::size_t used = count < unit_ ? count : count - count % unit_;
  left_over_ = {all.data, all.first + used, count - used};

  held_.drop();
  std::vector<std::string> notices;
  const Dataset rows = named_part(slice_rows({all.data, all.first, used}), first);
  held_.hold({prepare_(rows, pool_, notices), all_rows(used), first});
  notices_.add(notices);
}

}  // namespace schuss
