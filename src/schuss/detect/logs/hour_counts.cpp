#include "schuss/detect/logs/hour_counts.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "schuss/base/time_units.h"

namespace schuss::detect {
namespace {

constexpr float kHoursWindow = 4 * kSecondsInHour;
constexpr float kStepSeconds = kSecondsInHour;
// A peer is new again after so long.
constexpr float kMemorySeconds = 7 * kSecondsInDay;
// An entry that is so far ahead of its source dates from before the clock went back.
constexpr float kAheadSeconds = kSecondsInHour;

// A source or a pair has one of two places side by side, and a newcomer takes the one that has
// less to lose. So a scanner and a beacon outlast a flood from forged addresses.
constexpr std::size_t kSourceLines = std::size_t{1} << 16;
constexpr std::size_t kPairLines = std::size_t{1} << 18;
constexpr std::size_t kPortPlaces = std::size_t{1} << 19;

// The credit is a CUSUM test (Page 1954). Contacts at random times keep a period about three times
// in ten, and those of a beacon with 20% of jitter nine times in ten or more.
constexpr float kShortestBeat = 0.65F;  // Of the period, as is the next.
constexpr float kLongestBeat = 1.4F;
constexpr float kCostOfMiss = 3;
constexpr float kCreditOfRhythm = 8;
constexpr float kMostCredit = 24;
constexpr float kBeatsInPeriod = 16;
// A day of hourly contacts is less evidence than a day of many.
constexpr float kMostMinutesOfBeat = 10;
constexpr double kLeastPause = 2;

float kept_after(float age) {
  return age <= 0 ? 1 : age > kMemorySeconds ? 0 : std::exp(-age / kHoursWindow);
}

bool is_remembered(float age) { return age > -kAheadSeconds && age < kMemorySeconds; }

}  // namespace

HourCounts::HourCounts()
    : sources_(2 * kSourceLines), pairs_(2 * kPairLines), ports_(kPortPlaces) {}

float HourCounts::Tally::add(float kept, float term, float least) {
  constexpr float kStep = kStepSeconds / kHoursWindow;
  sum = sum * kept + term;
  unshown = unshown * kept + term;
  if (sum < least || unshown < kStep * sum) return 0;
  unshown = 0;
  return sum;
}

float HourCounts::Pair::add_contact(Ticks time, bool has_new_port) {
  const float gap = time - std::exchange(last_contact, time);
  if (gap < kShortestBeat * period || gap > kLongestBeat * period) {
    credit -= kCostOfMiss;
    if (credit < 0) *this = {tag, last_flow, last_contact, gap, 0, 1};
    return 0;
  }
  // A scanner too may keep time, but a beacon comes back to its port.
  if (has_new_port) return 0;
  beats = std::min(beats + 1, kBeatsInPeriod);
  period += (gap - period) / beats;
  credit = std::min(credit + 1, kMostCredit);
  regular_minutes += std::min(gap / 60, kMostMinutesOfBeat);
  unshown_seconds += gap;
  if (credit < kCreditOfRhythm || unshown_seconds < kStepSeconds) return 0;
  unshown_seconds = 0;
  return regular_minutes;
}

HourCounts::Source& HourCounts::source_of(std::uint64_t key, Ticks now) {
  Source* source = &sources_[key % kSourceLines * 2];
  const std::uint32_t tag = tag_of(key);
  if (source[0].tag != tag) {
    const auto worth = [&](const Source& other) {
      float sum = 0;
      for (std::size_t i = 0; i < other.tallies.size(); ++i)
        sum += other.tallies[i].sum / kLeastHourCounts.at(i);
      return sum * kept_after(std::abs(now - other.time));
    };
    source += source[1].tag == tag || worth(source[1]) < worth(source[0]);
  }
  if (source->tag != tag || !is_remembered(now - source->time)) *source = {tag, now};
  return *source;
}

// The time since the pair's last flow, which is infinite if none is known.
float HourCounts::silence_of(std::uint64_t hosts, Ticks now) const {
  for (const Pair& pair : std::span(&pairs_[hosts % kPairLines * 2], 2)) {
    if (pair.tag == tag_of(hosts)) return now - pair.last_flow;
  }
  return HUGE_VALF;
}

HourCounts::Pair& HourCounts::pair_of(std::uint64_t hosts, Ticks time, Ticks now) {
  Pair* pair = &pairs_[hosts % kPairLines * 2];
  const std::uint32_t tag = tag_of(hosts);
  if (pair[0].tag != tag) {
    // Each credit makes up for one period of silence.
    const auto worth = [&](const Pair& other) {
      if (other.tag == 0) return -HUGE_VALF;
      return (other.credit + 1) * std::min(other.period, kAheadSeconds) -
             std::abs(now - other.last_flow);
    };
    pair += pair[1].tag == tag || worth(pair[1]) < worth(pair[0]);
  }
  if (pair->tag != tag || !is_remembered(now - pair->last_flow)) *pair = {tag, time, time};
  return *pair;
}

// Returns what the port's weight gains, which is 1 for a new one.
float HourCounts::refresh_port(std::uint64_t key, Ticks now) {
  const Port old = std::exchange(ports_[key % kPortPlaces], {tag_of(key), now});
  return old.tag == tag_of(key) ? 1 - kept_after(now - old.time) : 1;
}

void HourCounts::prefetch(const FlowKeys& flow) const {
  sources_.prefetch(flow.source % kSourceLines * 2);
  prefetch_line(&sources_[flow.source % kSourceLines * 2 + 1].tallies.back());
  pairs_.prefetch(flow.hosts % kPairLines * 2);
  pairs_.prefetch(flow.reversed_hosts() % kPairLines * 2);
  ports_.prefetch(flow.source_and_port % kPortPlaces);
}

// A flow adds to its source's sums when it is logged, and not when it began, so a long upload
// counts in full.
void HourCounts::add(const Flow& flow, double* counts) {
  constexpr double kMostBytes = 1e30;
  const Ticks time(flow.time);
  const Ticks now(flow.now);
  // To answer a host, if only with an ICMP error, is not to seek it out.
  const float silence =
      std::min(silence_of(flow.keys.hosts, now), silence_of(flow.keys.reversed_hosts(), now));
  const float new_port = refresh_port(flow.keys.source_and_port, now);
  const std::array terms = {
      1 - kept_after(silence), silence > kMemorySeconds ? 1.0F : 0.0F, new_port,
      static_cast<float>(flow.bytes > 0 ? std::min(flow.bytes, kMostBytes) : 0)};

  Source& source = source_of(flow.keys.source, now);
  const float age = now - source.time;
  if (age > 0) source.time = now;
  const float kept = kept_after(age);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    counts[i] = source.tallies[i].add(kept, terms[i], kLeastHourCounts[i]);
  }

  // Rounded times would give any busy pair the rhythm of their unit.
  Pair& pair = pair_of(flow.keys.hosts, time, now);
  const float pause = time - pair.last_flow;
  if (pause > 0) pair.last_flow = time;
  const bool is_contact = pause > std::max(kLeastPause, flow.resolution);
  counts[kRegularMinutes] = is_contact ? pair.add_contact(time, new_port == 1) : 0;
}

}  // namespace schuss::detect
