#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <vector>

namespace schuss::net {

/// The steps or phases from `first` to `last`, both included.
struct Lifetime {
  std::size_t first = std::numeric_limits<std::size_t>::max();
  std::size_t last = 0;

  void include(std::size_t moment) {
    first = std::min(first, moment);
    last = std::max(last, moment);
  }
  bool overlaps(const Lifetime& other) const { return first <= other.last && other.first <= last; }
};

/// Places blocks so that those alive at the same time do not overlap, each as low as it fits.
class Arena {
 public:
  std::size_t place(std::size_t size, Lifetime lifetime) {
    std::size_t offset = 0;
    for (const Block& block : blocks_) {
      if (!block.lifetime.overlaps(lifetime)) continue;
      if (offset + size <= block.offset) break;
      offset = std::max(offset, block.offset + block.size);
    }
    const auto after = std::partition_point(blocks_.begin(), blocks_.end(),
                                            [&](const Block& b) { return b.offset <= offset; });
    blocks_.insert(after, {offset, size, lifetime});
    size_ = std::max(size_, offset + size);
    return offset;
  }

  std::size_t size() const { return size_; }

 private:
  struct Block {
    std::size_t offset;
    std::size_t size;
    Lifetime lifetime;
  };
  std::vector<Block> blocks_;  // By offset.
  std::size_t size_ = 0;
};

}  // namespace schuss::net
