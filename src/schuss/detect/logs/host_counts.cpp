#include "schuss/detect/logs/host_counts.h"

#define XXH_INLINE_ALL  // These texts are so short that a call would cost as much as the hash.
#include <xxhash.h>

#include <bit>
#include <cmath>
#include <utility>

namespace schuss::detect {
namespace {

constexpr float kShortWindow = 5;
constexpr float kLongWindow = 60;

// A host has one of two places in a cache line. A newcomer takes the less busy one, so a scanner
// keeps its counts through a flood from forged addresses.
constexpr std::size_t kHostPlaces = std::size_t{1} << 17;
constexpr std::size_t kPairPlaces = std::size_t{1} << 20;

// A flow is logged when it ends, so many come late. Only a run of very late flows, of one host or
// of the whole log, means that the clock went back, or that one time was far in the future.
constexpr double kStaleSeconds = 5 * kLongWindow;
constexpr std::uint32_t kStaleRun = LogClock::kBatch;

std::size_t host_place(std::uint64_t key) { return key % (kHostPlaces / 2) * 2; }

float weight_at(double age) {
  return age <= 0                 ? 1
         : age > 20 * kLongWindow ? 0
                                  : std::exp(static_cast<float>(-age) / kLongWindow);
}

// The weight in the short window, from that in the long one.
float short_weight(float long_weight) {
  static_assert(kLongWindow == 12 * kShortWindow);
  const float cube = long_weight < 0.1F ? 0 : long_weight * long_weight * long_weight;
  return (cube * cube) * (cube * cube);
}

// Where times are rounded, all flows of one interval have the age 0. At a steady rate, the count at
// the interval's end is then too high by this factor.
double overcount(double resolution, double window) {
  return resolution == 0 ? 1 : resolution / window / -std::expm1(-resolution / window);
}

}  // namespace

FlowKeys FlowKeys::of(double time, std::string_view source, std::string_view destination,
                      std::string_view port) {
  const std::uint64_t from = XXH3_64bits(source.data(), source.size());
  const std::uint64_t to = XXH3_64bits(destination.data(), destination.size());
  // The rotation tells a pair from its reverse.
  return {time, from, to, from ^ std::rotl(to, 32),
          XXH3_64bits_withSeed(port.data(), port.size(), ~from)};
}

HostCounts::HostCounts(std::optional<double> trained_resolution, bool counts_hours)
    : sources_(kHostPlaces),
      destinations_(kHostPlaces),
      pairs_(kPairPlaces),
      trained_resolution_(trained_resolution) {
  if (counts_hours) hours_.emplace();
}

// This makes a count right at the end of an interval and low before it, which raises no alert.
void HostCounts::correct_for_rounding(double resolution, double* counts) {
  for (std::size_t i = 0; i < corrections_.size(); ++i) {
    if (resolution != corrected_resolution_) {
      const bool is_short = std::string_view(kHostCountNames[i]).ends_with("_5s");
      const double window = is_short ? kShortWindow : kLongWindow;
      corrections_[i] = overcount(*trained_resolution_, window) / overcount(resolution, window);
    }
    counts[i] = std::min(counts[i], 1 + (counts[i] - 1) * corrections_[i]);
  }
  corrected_resolution_ = resolution;
}

HostCounts::Counted HostCounts::count_flow(LazyArray<Host>& hosts, std::uint64_t key,
                                           double time) const {
  Host* host = &hosts[host_place(key)];
  const std::uint32_t tag = tag_of(key);
  if (host[1].tag == tag) {
    ++host;
  } else if (host->tag != tag) {
    const auto activity = [&](const Host& other) {
      return other.flows * weight_at(std::abs(time - other.time));
    };
    host += activity(host[1]) < activity(host[0]);
    *host = {tag, 0, time};
  }

  const double age = time - host->time;
  host->stale_run = age < -kStaleSeconds ? host->stale_run + 1 : 0;
  if (host->stale_run == kStaleRun || host->time > clock_.recent() + kStaleSeconds) {
    *host = {tag, 0, time};
  }
  const float kept = weight_at(age);
  const float own = weight_at(host->time - time);
  host->time = std::max(host->time, time);
  host->recent_flows = host->recent_flows * short_weight(kept) + short_weight(own);
  host->flows = host->flows * kept + own;
  host->peers *= kept;
  host->ports *= kept;
  return {*host, own};
}

// Returns what the pair's weight gains at `time`, which is 1 for a new pair. `now` is its source's.
float HostCounts::refresh(std::uint64_t key, double time, double now) {
  Pair& pair = pairs_[key % kPairPlaces];
  // One that is ahead of its source dates from before the clock went back.
  const bool is_known = pair.tag == tag_of(key) && Ticks(now) - pair.time >= 0;
  const double age = is_known ? Ticks(time) - pair.time : HUGE_VAL;
  if (age > 0) pair = {tag_of(key), Ticks(time)};
  return 1 - weight_at(age);
}

void HostCounts::add(std::span<const FlowKeys> flows, double* counts, std::size_t stride,
                     const double* bytes) {
  constexpr std::size_t kAhead = 8;
  for (std::size_t i = 0; i < flows.size(); ++i, counts += stride) {
    const FlowKeys& later = flows[std::min(i + kAhead, flows.size() - 1)];
    sources_.prefetch(host_place(later.source));
    destinations_.prefetch(host_place(later.destination));
    pairs_.prefetch(later.hosts % kPairPlaces);
    pairs_.prefetch(later.source_and_port % kPairPlaces);
    if (hours_) hours_->prefetch(later);

    const FlowKeys& flow = flows[i];
    const double resolution = resolution_.advance(flow.time);
    const double trained = trained_resolution_.value_or(resolution);
    const double time = clock_.advance(
        resolution < trained ? TimeResolution::round_down(flow.time, trained) : flow.time);
    const auto [source, at_source] = count_flow(sources_, flow.source, time);
    const auto [destination, at_destination] = count_flow(destinations_, flow.destination, time);
    const float new_peer = refresh(flow.hosts, time, source.time);
    const float new_port = refresh(flow.source_and_port, time, source.time);
    // A host that had lost its place may have a pair that it has not counted.
    source.peers = std::max(source.peers + at_source * new_peer, 1.0F);
    source.ports = std::max(source.ports + at_source * new_port, 1.0F);
    destination.peers = std::max(destination.peers + at_destination * new_peer, 1.0F);
    std::ranges::copy(std::array{source.recent_flows, source.flows, source.peers, source.ports,
                                 destination.recent_flows, destination.flows, destination.peers},
                      counts);
    if (resolution > trained) correct_for_rounding(resolution, counts);
    if (!hours_) continue;
    hours_->add({flow, time, source.time, std::max(resolution, trained),
                 bytes != nullptr && !flow.is_reply ? bytes[i * stride] : 0},
                counts + kHostCountNames.size());
  }
}

}  // namespace schuss::detect
