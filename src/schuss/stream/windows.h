// A rank's stored rows as examples, a window at a time, with the next one prepared meanwhile.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "schuss/base/random.h"
#include "schuss/base/thread_pool.h"
#include "schuss/data/examples.h"
#include "schuss/stream/row_store.h"

namespace schuss {

/// Preprocessor::apply, with any checks. It may be called on any thread.
using Preparation =
    std::function<Examples(const Dataset&, ThreadPool&, std::vector<std::string>& notices)>;

/// One rank's part of a set of rows, ready for a model.
struct OwnRows {
  /// Prepares the rows now if they are in memory.
  OwnRows(std::shared_ptr<const RowStore> stored, std::size_t all, Preparation how,
          ThreadPool& pool, std::vector<std::string>& notices);
  OwnRows(Examples prepared, std::vector<RowIndex> own, std::size_t all)
      : total(all), examples(std::move(prepared)), rows(std::move(own)) {}

  std::size_t total;  ///< On all ranks.

  /// Either these two are set,
  std::shared_ptr<const RowStore> store;
  Preparation prepare;
  /// or these.
  Examples examples;
  std::vector<RowIndex> rows;

  std::size_t count() const { return store ? store->rows() : rows.size(); }
  /// The most rows in a window.
  std::size_t window_rows() const;
};

struct Window {
  Examples examples;
  std::vector<RowIndex> rows;
  std::size_t first = 0;  ///< The place of its first row in the pass.
  std::vector<std::string> notices;
};

class WindowReader {
 public:
  struct Pattern {
    std::size_t window_rows;
    /// Gives a pass its order of blocks. Without it they come as they are stored.
    std::function<Random(std::uint64_t pass)> block_shuffle;
    /// Puts a window's rows in order.
    std::function<void(Window&, std::uint64_t pass)> arrange;
    bool repeats = false;  ///< Whether another pass follows each.
  };

  /// `rows` must outlive it. With one thread in `pool`, only the disk works ahead.
  WindowReader(const OwnRows& rows, Pattern pattern, const ThreadPool& pool);

  /// The window that holds row `place` of a pass. Release the previous window first, to save
  /// memory.
  Window read(std::uint64_t pass, std::size_t place);

 private:
  using Key = std::pair<std::uint64_t, std::size_t>;  // A pass, and a window's first place.

  std::future<Window> start_reading(Key key);
  std::vector<RowStore::Stretch> stretches_of(Key key);

  const OwnRows& rows_;
  Pattern pattern_;
  std::launch launch_;
  ThreadPool pool_;

  std::optional<std::uint64_t> ordered_pass_;
  std::vector<std::size_t> order_;  // Of the blocks in that pass.
  std::vector<std::size_t> ends_;   // The place at which each of them ends.

  Key next_key_;
  std::future<Window> next_;  // Last, so that it ends before what it uses.
};

}  // namespace schuss
