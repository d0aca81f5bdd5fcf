// How busy a flow's two hosts have lately been, in a fixed amount of memory.
//
// A count over a window of w seconds gives a flow of age a the weight exp(-a / w). At a steady rate
// that is the number of flows in w seconds, and it needs only one number for each host. A count of
// distinct peers gives each the weight of its latest flow. Ages go by a host's latest flow, so
// flows that come out of order can make a count too low, but never too high.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "schuss/base/lazy_array.h"
#include "schuss/detect/logs/flow_time.h"
#include "schuss/detect/logs/hour_counts.h"

namespace schuss::detect {

inline constexpr std::array<const char*, 7> kHostCountNames = {
    "source_flows_5s",      "source_flows_60s",      "source_hosts_60s",     "source_ports_60s",
    "destination_flows_5s", "destination_flows_60s", "destination_hosts_60s"};

class HostCounts {
 public:
  /// Given the resolution of the training data's times, it makes the counts comparable with those
  /// of training: finer times are rounded alike, and coarser ones have their counts scaled down.
  explicit HostCounts(std::optional<double> trained_resolution = {}, bool counts_hours = false);

  /// Adds flows in the order of their log, which need not be that of their times. Writes each
  /// one's counts, itself included, to `counts`, `stride` apart, and after them any
  /// that are over hours. `bytes`, if there are any, has what each flow's source sent, as far
  /// apart.
  void add(std::span<const FlowKeys> flows, double* counts, std::size_t stride,
           const double* bytes = nullptr);

  const LogClock& clock() const { return clock_; }
  double usual_resolution() const { return resolution_.usual(); }

 private:
  struct Host {
    std::uint32_t tag;
    std::uint32_t stale_run;  ///< Flows in a row that were far older than `time`.
    double time;
    float recent_flows;
    float flows;
    float peers;
    float ports;
  };
  struct Pair {
    std::uint32_t tag;
    Ticks time;
  };
  struct Counted {
    Host& host;
    float weight;  ///< The flow's, which is below 1 if the host has had a later one.
  };

  Counted count_flow(LazyArray<Host>& hosts, std::uint64_t key, double time) const;
  void correct_for_rounding(double resolution, double* counts);
  float refresh(std::uint64_t key, double time, double now);

  LazyArray<Host> sources_;
  LazyArray<Host> destinations_;
  LazyArray<Pair> pairs_;
  std::optional<HourCounts> hours_;
  LogClock clock_;
  TimeResolution resolution_;
  std::optional<double> trained_resolution_;
  double corrected_resolution_ = 0;  // What the next are for.
  std::array<double, kHostCountNames.size()> corrections_{};
};

}  // namespace schuss::detect
