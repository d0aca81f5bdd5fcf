// Sums over an incident's flows that take bounded memory, and that can be merged.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace schuss::detect {

/// The values that one column has had, such as the sources.
class ValueTally {
 public:
  static constexpr std::size_t kExact = 1024;

  /// An empty value is missing, and does not count.
  void add(std::string_view value);
  void merge(const ValueTally& other);

  /// Exact below kExact, and within about 3% from there on.
  std::uint64_t distinct() const;
  /// A value that nearly all have: always if nine in ten do, and never if under eight in ten.
  std::optional<std::string_view> dominant() const;
  /// The value that most have, if any does, and otherwise one of them.
  const std::string& leader() const { return leader_; }

 private:
  void vote(std::string_view value, std::uint64_t votes);
  void add_hash(std::uint32_t hash);

  std::vector<std::uint32_t> least_hashes_;  // In order.
  std::string leader_;                       // By Boyer and Moore's majority vote.
  std::uint64_t lead_ = 0;
  std::uint64_t count_ = 0;
};

/// Counts over time, in intervals that double whenever too many are in use.
class Activity {
 public:
  void add(double time, std::uint64_t count = 1);
  void merge(const Activity& other);

  double interval() const { return interval_; }
  /// By the start of the interval.
  const std::map<double, std::uint64_t>& counts() const { return counts_; }

 private:
  static constexpr std::size_t kMostIntervals = 200;

  void widen();

  double interval_ = 1;
  std::map<double, std::uint64_t> counts_;
};

}  // namespace schuss::detect
