#include "schuss/stream/block_order.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "schuss/base/thread_pool.h"

namespace schuss {

// Steps of the golden ratio round a circle leave the most even gaps at every length. Shuffling near
// neighbours first changes which blocks meet from epoch to epoch, and hardly moves any.
std::vector<std::size_t> spread_order(std::size_t count, Random random) {
  constexpr std::size_t kStretches = 128;
  std::vector<std::size_t> stirred(count);
  std::iota(stirred.begin(), stirred.end(), 0);
  for (std::size_t stretch = 0; stretch < kStretches; ++stretch) {
    const Share share(count, kStretches, stretch);
    random.shuffle(std::span(stirred).subspan(share.first, share.count));
  }

  // The k-th point round the circle stands for the k-th block.
  std::vector<std::pair<double, std::size_t>> turns(count);
  const double start = random.uniform();
  for (std::size_t turn = 0; turn < count; ++turn) {
    turns[turn] = {std::fmod(start + static_cast<double>(turn) / std::numbers::phi, 1), turn};
  }
  std::ranges::sort(turns);
  std::vector<std::size_t> order(count);
  for (std::size_t place = 0; place < count; ++place) order[turns[place].second] = stirred[place];
  return order;
}

}  // namespace schuss
