// How one process divides its memory among the things that hold rows.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

namespace schuss {

/// Sizes are those of Footprint::working, unless they say otherwise. At most, a run holds four
/// windows (two for training, two for validation), the sample, and small validation and test sets.
struct MemoryPlan {
  /// Whatever can change a result follows the power of two below `bytes`, and stops growing at 2G.
  /// So a run does not depend on what else the machine is doing.
  explicit MemoryPlan(std::size_t bytes)
      : total(bytes),
        whole(bytes / 8 * 5),
        whole_held_out(bytes / 10),
        window(std::min<std::size_t>(std::bit_floor(bytes) / 8, 256 << 20)),
        sample(window),
        piece(std::min<std::size_t>(window / 4, 8 << 20)) {}

  std::size_t total;
  std::size_t whole;           ///< Training data up to this size stays in memory.
  std::size_t whole_held_out;  ///< And so do validation and test data up to this.
  std::size_t window;          ///< The rows that are shuffled together.
  std::size_t sample;          ///< The rows that preprocessing and the rate are learnt from.
  std::size_t piece;           ///< Stored bytes that a reader hands over at a time.
};

}  // namespace schuss
