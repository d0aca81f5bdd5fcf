#include "schuss/train/row_order.h"

#include <array>
#include <numeric>
#include <vector>

#include "schuss/base/thread_pool.h"

namespace schuss {

void shuffle_in_runs(std::span<const RowIndex> rows, Random random, std::span<RowIndex> order) {
  constexpr std::size_t kStretches = 64;
  constexpr std::size_t kRunRows = 16;
  const std::size_t windows = divide_up(rows.size(), kStretches * kRunRows);
  std::vector<std::uint32_t> runs(kStretches * windows);  // [stretch][window]
  std::iota(runs.begin(), runs.end(), 0);
  for (std::size_t stretch = 0; stretch < kStretches; ++stretch) {
    random.shuffle(std::span(runs).subspan(stretch * windows, windows));
  }

  std::array<std::span<const RowIndex>, kStretches> hand;
  auto next = order.begin();
  for (std::size_t window = 0; window < windows; ++window) {
    for (std::size_t stretch = 0; stretch < kStretches; ++stretch) {
      const Share run(rows.size(), runs.size(), runs[stretch * windows + window]);
      hand[stretch] = rows.subspan(run.first, run.count);
    }
    random.shuffle(std::span<std::span<const RowIndex>>(hand));
    for (std::size_t i = 0; i < kRunRows; ++i) {
      for (const auto& run : hand) {
        if (i < run.size()) *next++ = run[i];
      }
    }
  }
}

}  // namespace schuss
