// Takes in data that is too large for memory, or that several ranks are to share.
//
// Ranks read in rounds, a stripe of the file each, and then pass rows to each other until their
// counts are as even as they can be. Where a file cannot be read in stripes, the first rank reads
// it and deals the rows out.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "schuss/base/communicator.h"
#include "schuss/io/pieces.h"
#include "schuss/stream/memory_plan.h"
#include "schuss/stream/row_sample.h"
#include "schuss/stream/row_store.h"

namespace schuss {

/// Rows that are shared among ranks. Of n rows, rank r of N has as many as there are numbers below
/// n that leave r when divided by N.
struct SharedRows {
  std::shared_ptr<const RowStore> own;
  std::size_t rows = 0;  ///< On all ranks.
};

struct IntakeOptions {
  std::size_t whole_bytes;  ///< Up to this size, a rank's rows stay in memory.
  bool needs_labels = true;
  bool labels_are_classes = false;
  bool wants_sample = true;
  /// Gives each rank just the rows with those numbers, so that together they keep the file's order.
  bool keeps_order = false;
  double held_share = 0;
  std::uint64_t seed = 0;
};

struct Intake {
  /// All the data if one process can hold it, and then the rest is empty. Else a sample of `kept`.
  Dataset data;
  std::vector<RowIndex> sample_numbers;
  /// Neither has rows of weight 0, or without a label that they need.
  SharedRows kept;
  SharedRows held_out;
};

/// `read` is read_dataset, bound to its files. It is called again if reading in stripes fails.
Intake take_in(const std::function<Dataset(Pieces&)>& read, const IntakeOptions& options,
               const MemoryPlan& memory, Communicator& ranks);

}  // namespace schuss
