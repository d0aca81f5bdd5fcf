// Finds the floods and scans among flows that training would take as benign.
//
// A few minutes of flood can have most of a day's flows, so no share of the flows tells what is
// usual. A share of the time does: the log is cut into stretches, and each has one vote.
#pragma once

#include <span>
#include <vector>

#include "schuss/detect/columns/schema.h"
#include "schuss/detect/model/encoder.h"

namespace schuss::detect {

struct TimedRow {
  std::size_t row = 0;
  double time = 0;
};

struct Bursts {
  std::vector<std::size_t> rows;  ///< In rising order.
  /// The host count that is the most times its usual peak, and when.
  const char* count = nullptr;
  float peak = 0;
  float usual = 0;
  double time = 0;
};

/// Looks among the `candidates` of `flows`, which must have host counts.
Bursts find_bursts(const FlowValues& flows, const FlowSchema& schema,
                   std::span<const TimedRow> candidates);

}  // namespace schuss::detect
