// How busy a flow's two hosts have lately been, in a fixed amount of memory.
//
// A count over a window of w seconds gives a flow of age a the weight exp(-a / w). At a steady rate
// that is the number of flows in w seconds, and it needs only one number for each host. A count of
// distinct peers gives each the weight of its latest flow. Ages go by a host's latest flow, so
// flows that come out of order can make a count too low, but never too high.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>

#include "schuss/base/buffer.h"

namespace schuss::detect {

inline constexpr std::array<const char*, 7> kHostCountNames = {
    "source_flows_5s",      "source_flows_60s",      "source_hosts_60s",     "source_ports_60s",
    "destination_flows_5s", "destination_flows_60s", "destination_hosts_60s"};

/// A flow's time, and hashes of its endpoints.
struct FlowKeys {
  double time = 0;
  std::uint64_t source = 0;
  std::uint64_t destination = 0;
  std::uint64_t hosts = 0;
  std::uint64_t source_and_port = 0;

  static FlowKeys of(double time, std::string_view source, std::string_view destination,
                     std::string_view port);
};

/// Makes a log's times run forwards, even if it has its newest flows first.
class LogClock {
 public:
  /// Takes each flow's own time in turn, and gives that by which to count it.
  double advance(double time);
  /// The latest of the last few dozen times that it gave.
  double recent() const { return std::max(latest_, latest_before_); }
  /// Whether the times have come in no order, so that counts mean little.
  bool is_shuffled() const;

 private:
  double last_ = 0;
  double shift_ = 0;
  std::uint64_t falls_ = 0;  // Since the time last rose.
  std::uint64_t flows_ = 0;
  double latest_ = -HUGE_VAL;  // In this batch of flows, and in the one before.
  double latest_before_ = -HUGE_VAL;
  double least_ = HUGE_VAL;  // Of the flows' own times, as are the next.
  double greatest_ = -HUGE_VAL;
  double travelled_ = 0;
};

class HostCounts {
 public:
  HostCounts();

  /// Adds flows in the order of their log, which need not be that of their times. Writes each
  /// one's counts, itself included, to `counts`, `stride` apart.
  void add(std::span<const FlowKeys> flows, double* counts, std::size_t stride);

  const LogClock& clock() const { return clock_; }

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
    std::uint32_t ticks;
  };
  struct Counted {
    Host& host;
    float weight;  ///< The flow's, which is below 1 if the host has had a later one.
  };

  Counted count_flow(Buffer<Host>& hosts, std::uint64_t key, double time) const;
  float refresh(std::uint64_t key, double time, double now);

  Buffer<Host> sources_;
  Buffer<Host> destinations_;
  Buffer<Pair> pairs_;
  LogClock clock_;
};

}  // namespace schuss::detect
