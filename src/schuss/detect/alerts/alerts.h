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
  std::uint64_t allowed = 0;  ///< Flows that would be alerts but for --allow.
  std::uint64_t repeats = 0;  ///< Those of the alerts that were only counted in a group.
};

struct AlertSink {
  /// Gets whole lines of JSON, in the order of their flows, from one thread at a time.
  std::function<void(std::string_view)> write;
  /// Called on the caller's thread, soon after each write.
  std::function<void()> flush = [] {};
};

/// alerts.cpp says what each field means.
struct OutputOptions {
  std::optional<std::string> allow;
  bool ecs = false;
};
struct AlertOptions : OutputOptions {
  std::optional<double> group;
};

void add_options(OutputOptions& options, OptionGroup& group);
OptionGroup describe(AlertOptions& options);
Option bookmark_option(std::optional<std::string>& path);

/// A sink that rewrites lines as the options say, and passes them on.
AlertSink in_form(const OutputOptions& options, const AlertSink& sink);

class AlertWriter;

struct AlertVisitor {
  /// What needs each flow's time and source, for the message if they are missing. It may be empty.
  std::string_view folded_by;
  /// Gets each block in turn, with the writer that has its alerts.
  std::function<void(const FlowBlock&, const AlertWriter&)> take;
  /// Called at the end, also before an Error is thrown.
  std::function<void()> finish;
  std::function<void()> flush;
};

/// Skips malformed lines, whatever the source says.
AlertTotals read_alerts(const Detector& detector, const FlowSource& source,
                        const OutputOptions& options, const AlertVisitor& visitor,
                        ThreadPool& pool);

AlertTotals write_alerts(const Detector& detector, const FlowSource& source,
                         const AlertOptions& options, ThreadPool& pool, const AlertSink& sink);

}  // namespace schuss::detect
