#include "schuss/detect/incidents/tallies.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace schuss::detect {

void ValueTally::add(std::string_view value) {
  if (value.empty()) return;
  ++count_;
  if (value != leader_) add_hash(XXH32(value.data(), value.size(), 0));
  vote(value, 1);
}

void ValueTally::merge(const ValueTally& other) {
  count_ += other.count_;
  for (const std::uint32_t hash : other.least_hashes_) add_hash(hash);
  vote(other.leader_, other.lead_);
}

void ValueTally::vote(std::string_view value, std::uint64_t votes) {
  if (value == leader_) {
    lead_ += votes;
  } else if (votes > lead_) {
    leader_ = value;
    lead_ = votes - lead_;
  } else {
    lead_ -= votes;
  }
}

void ValueTally::add_hash(std::uint32_t hash) {
  const auto place = std::ranges::lower_bound(least_hashes_, hash);
  if (place != least_hashes_.end() && *place == hash) return;
  least_hashes_.insert(place, hash);
  if (least_hashes_.size() > kExact) least_hashes_.pop_back();
}

// Among n evenly spread hashes, the k-th least lies near k / n of their range.
std::uint64_t ValueTally::distinct() const {
  if (least_hashes_.size() < kExact) return least_hashes_.size();
  return std::clamp<std::uint64_t>(((kExact - 1) << 32) / least_hashes_.back(), kExact, count_);
}

// The lead is at least the leader's votes less all others, and never more than its votes.
std::optional<std::string_view> ValueTally::dominant() const {
  return count_ > 0 && 5 * lead_ >= 4 * count_ ? std::optional<std::string_view>(leader_)
                                               : std::nullopt;
}

void Activity::add(double time, std::uint64_t count) {
  counts_[std::floor(time / interval_) * interval_] += count;
  while (counts_.size() > kMostIntervals) widen();
}

void Activity::merge(const Activity& other) {
  while (interval_ < other.interval_) widen();
  for (const auto& [time, count] : other.counts_) add(time, count);
}

void Activity::widen() {
  interval_ *= 2;
  for (const auto& [time, count] : std::exchange(counts_, {})) {
    counts_[std::floor(time / interval_) * interval_] += count;
  }
}

}  // namespace schuss::detect
