// What a flow's source has done over hours, in a fixed amount of memory: slow scans, uploads and
// beacons.
//
// These counts stay high for hours, in which a host may have thousands of innocent flows. So a flow
// gets a count only if it is the one that has taken it a step further, and otherwise 0. What goes
// on at a steady rate shows once an hour for as long as it lasts, and what grows shows more often.
#pragma once

#include <array>
#include <cstdint>

#include "schuss/base/lazy_array.h"
#include "schuss/detect/logs/flow_keys.h"

namespace schuss::detect {

inline constexpr std::array<const char*, 5> kHourCountNames = {
    "source_hosts_4h", "source_new_hosts_4h", "source_ports_4h", "source_bytes_4h",
    "pair_regular_minutes"};
/// Places among those.
enum HourCount : std::size_t { kHostsSought, kNewHosts, kPortsSought, kBytesSent, kRegularMinutes };
/// So little means nothing on any network.
inline constexpr std::array<float, kHourCountNames.size()> kLeastHourCounts = {10, 10, 15, 250'000,
                                                                               45};

class HourCounts {
 public:
  struct Flow {
    const FlowKeys& keys;
    double time;        ///< By the log's clock.
    double now;         ///< Its source's latest time, which falls only when that clock goes back.
    double resolution;  ///< Of the times.
    double bytes;       ///< That its source sent, or NaN.
  };

  HourCounts();

  void prefetch(const FlowKeys& flow) const;
  /// Writes the flow's counts.
  void add(const Flow& flow, double* counts);

 private:
  /// A sum in which a term of age a has the weight exp(-a / 4 h).
  struct Tally {
    float sum;
    float unshown;

    /// Gives the sum if it is to be shown, and otherwise 0.
    float add(float kept, float term, float least);
  };
  struct Source {
    std::uint32_t tag;
    Ticks time;
    std::array<Tally, kRegularMinutes> tallies;
  };
  /// A contact is a run of flows between two hosts with no pause in it.
  struct Pair {
    std::uint32_t tag;
    Ticks last_flow;
    Ticks last_contact;
    float period;
    float credit;  ///< Rises with each contact that keeps the period, and falls with any other.
    float beats;
    float regular_minutes;
    float unshown_seconds;

    /// Gives the regular minutes if they are to be shown, and otherwise 0.
    float add_contact(Ticks time, bool has_new_port);
  };
  struct Port {
    std::uint32_t tag;
    Ticks time;
  };

  Source& source_of(std::uint64_t key, Ticks now);
  float silence_of(std::uint64_t hosts, Ticks now) const;
  Pair& pair_of(std::uint64_t hosts, Ticks time, Ticks now);
  float refresh_port(std::uint64_t key, Ticks now);

  LazyArray<Source> sources_;
  LazyArray<Pair> pairs_;
  LazyArray<Port> ports_;
};

}  // namespace schuss::detect
