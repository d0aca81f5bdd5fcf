#include "schuss/stream/windows.h"

#include <algorithm>
#include <numeric>

#include "schuss/stream/block_order.h"
#include "schuss/train/trainer.h"

namespace schuss {

OwnRows::OwnRows(std::shared_ptr<const RowStore> stored, std::size_t all, Preparation how,
                 ThreadPool& pool, std::vector<std::string>& notices)
    : total(all) {
  if (stored->whole() == nullptr) {
    store = std::move(stored);
    prepare = std::move(how);
  } else if (stored->rows() > 0) {
    examples = how(*stored->whole(), pool, notices);
    rows = all_rows(stored->rows());
  }
}

// Windows have one number of rows, so that ranks reach their ends together. It must suit the part
// of the file whose rows are longest.
std::size_t OwnRows::window_rows() const {
  if (!store) return rows.size();
  const std::size_t parts = divide_up(store->blocks().size(), RowStore::kBlocksInWindow);
  std::size_t fewest = store->rows();
  for (std::size_t part = 0; part < parts; ++part) {
    const Share share(store->blocks().size(), parts, part);
    double count = 0;
    double bytes = 0;
    for (const RowStore::Block& block : store->blocks().subspan(share.first, share.count)) {
      count += static_cast<double>(block.rows);
      bytes += static_cast<double>(block.working_bytes);
    }
    fewest = std::min<std::size_t>(fewest,
                                   static_cast<double>(store->window_bytes()) * count / bytes + 1);
  }
  return fewest;
}

WindowReader::WindowReader(const OwnRows& rows, Pattern pattern, const ThreadPool& pool)
    : rows_(rows),
      pattern_(std::move(pattern)),
      launch_(pool.threads() > 1 ? std::launch::async : std::launch::deferred),
      pool_(std::max(1, pool.threads() / 2)) {}

Window WindowReader::read(std::uint64_t pass, std::size_t place) {
  if (!rows_.store) {
    Window window = {rows_.examples, rows_.rows};
    if (pattern_.arrange) pattern_.arrange(window, pass);
    return window;
  }
  const Key key = {pass, place - place % pattern_.window_rows};
  if (!next_.valid() || key != next_key_) {
    next_ = {};
    next_ = start_reading(key);
  }
  Window window = next_.get();
  const std::size_t end = key.second + window.rows.size();
  next_key_ = end < rows_.count() ? Key{pass, end} : Key{pass + 1, 0};
  if (end < rows_.count() || pattern_.repeats) next_ = start_reading(next_key_);
  return window;
}

std::future<Window> WindowReader::start_reading(Key key) {
  const std::vector<RowStore::Stretch> stretches = stretches_of(key);
  if (launch_ == std::launch::deferred) rows_.store->read_ahead(stretches);
  return std::async(launch_, [this, key, stretches] {
    if (launch_ == std::launch::async) rows_.store->read_ahead(stretches);
    Window window = {.first = key.second};
    window.examples = rows_.prepare(rows_.store->read(stretches), pool_, window.notices);
    window.rows = all_rows(window.examples.rows());
    if (pattern_.arrange) pattern_.arrange(window, key.first);
    return window;
  });
}

std::vector<RowStore::Stretch> WindowReader::stretches_of(Key key) {
  const auto [pass, first] = key;
  const std::span<const RowStore::Block> blocks = rows_.store->blocks();
  if (std::exchange(ordered_pass_, pass) != pass) {
    order_.resize(blocks.size());
    std::iota(order_.begin(), order_.end(), 0);
    if (pattern_.block_shuffle) order_ = spread_order(blocks.size(), pattern_.block_shuffle(pass));
    ends_.clear();
    std::size_t end = 0;
    for (const std::size_t block : order_) ends_.push_back(end += blocks[block].rows);
  }

  std::vector<RowStore::Stretch> stretches;
  const std::size_t end = std::min(first + pattern_.window_rows, rows_.count());
  std::size_t i = std::ranges::upper_bound(ends_, first) - ends_.begin();
  for (std::size_t place = first; place < end; place = ends_[i++]) {
    const std::size_t start = ends_[i] - blocks[order_[i]].rows;
    stretches.push_back({order_[i], place - start, std::min(ends_[i], end) - place});
  }
  return stretches;
}

}  // namespace schuss
