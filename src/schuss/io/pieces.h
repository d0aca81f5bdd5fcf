// Reading data a piece at a time, or only one rank's share of it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>

#include "schuss/data/dataset.h"

namespace schuss {

/// Given one of these, read_dataset hands rows to `take` as it goes, in order, and returns the last
/// of them, which may be none. Formats that cannot be cut come in one piece.
///
/// With several `parts`, each file is cut into stripes, of which this reader seeks to one in every
/// `parts`. Each stripe is a piece, even if it is empty. Reading throws Error where that cannot be
/// done, and any message may then give the wrong line: read again in one part to learn the truth.
struct Pieces {
  std::size_t first_bytes;  ///< Data that is stored in no more than this stays in one piece.
  std::size_t later_bytes;
  std::function<void(Dataset)> take;
  std::size_t part = 0;
  std::size_t parts = 1;
  /// Whether the rows are for predictions. Plain lines are then handed over as soon as they come.
  bool prompt = false;

  // For readers.

  /// Takes away the rows that a reader of text has gathered so far.
  std::function<Dataset()> cut;
  std::size_t held_bytes = 0;
  std::size_t count = 0;      ///< Handed over so far.
  std::size_t first_row = 0;  ///< Of the next piece. In stripes it is known only with `all_rows`.
  std::optional<std::size_t> all_rows;

  std::size_t limit() const { return count == 0 ? first_bytes : later_bytes; }

  /// Each part has enough of them to cover a sorted file evenly, and none outgrows a piece by much.
  std::size_t stripes(std::size_t file_bytes) const {
    return parts * std::max<std::size_t>(64, divide_up(file_bytes, parts * later_bytes));
  }

  void hand_over(Dataset piece) {
    held_bytes = 0;
    ++count;
    const std::size_t rows = piece.rows();
    take(std::move(piece));
    first_row += rows;
  }
};

}  // namespace schuss
