// From flows to alerts, as the flows come.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "schuss/detect/detector.h"
#include "schuss/detect/logs/flow_stream.h"

namespace schuss::detect {

struct AlertTotals {
  FlowTotals read;
  std::uint64_t alerts = 0;
  std::uint64_t repeats = 0;  ///< Those of the alerts that were only counted in a group.
};

struct AlertSink {
  /// Gets whole lines of JSON, in the order of their flows, from one thread at a time.
  std::function<void(std::string_view)> write;
  /// Called on the caller's thread, soon after each write.
  std::function<void()> flush = [] {};
};

Option group_option(std::optional<double>& seconds);
Option bookmark_option(std::optional<std::string>& path);

/// With `group_seconds`, an alert's repeats from the same source and of the same kind make one line
/// when that time is over.
AlertTotals write_alerts(const Detector& detector, const FlowSource& source,
                         std::optional<double> group_seconds, ThreadPool& pool,
                         const AlertSink& sink);

}  // namespace schuss::detect
