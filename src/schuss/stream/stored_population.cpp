#include "schuss/stream/stored_population.h"

#include <algorithm>

#include "schuss/base/thread_pool.h"
#include "schuss/io/packed_rows.h"

namespace schuss {
namespace {

// A store's rows, in parts of about `blocks` blocks.
class StoreParts {
 public:
  StoreParts(const RowStore& store, std::size_t blocks) : store_(store) {
    if (store.whole() == nullptr) {
      count_ = divide_up(store.blocks().size(), blocks);
      return;
    }
    whole_ = whole_run(*store.whole());
    const std::size_t bytes = store.window_bytes() * blocks / RowStore::kBlocksInWindow;
    count_ = std::min(whole_.count, footprint_of(*whole_.data).working / (bytes + 1) + 1);
  }

  std::size_t size() const { return count_; }

  Dataset operator[](std::size_t part) const {
    const Share share(whole_.data ? whole_.count : store_.blocks().size(), count_, part);
    if (whole_.data) return gather_rows({{whole_.data, share.first, share.count}});
    std::vector<RowStore::Stretch> stretches;
    for (std::size_t block = share.first; block < share.end(); ++block)
      stretches.push_back({block, 0, store_.blocks()[block].rows});
    return store_.read(stretches);
  }

 private:
  const RowStore& store_;
  RowRun whole_;
  std::size_t count_ = 0;
};

}  // namespace

Population stored_population(std::shared_ptr<const RowStore> own, Communicator& ranks) {
  // No window is in memory yet, so two windows' worth is free. A smaller room would hold too few
  // names to be of use.
  constexpr std::size_t kLeastRoom = 16 << 20;
  const std::size_t room = std::max(2 * own->window_bytes(), kLeastRoom);
  const auto for_each_part = [own = std::move(own), &ranks](const Population::Visit& visit) {
    const StoreParts parts(*own, divide_up(8, ranks.size()));
    for (std::size_t part = 0; ranks.any(part < parts.size()); ++part) {
      if (ranks.size() == 1) {
        visit(parts[part]);
        continue;
      }
      const auto packed =
          part < parts.size() ? PackedRows(parts[part]).joined() : Buffer<std::byte>();
      for (const Array<std::byte>& theirs : ranks.gather(packed)) {
        if (!theirs.empty()) visit(unpack_rows(theirs));
      }
    }
  };
  return {for_each_part, room};
}

}  // namespace schuss
