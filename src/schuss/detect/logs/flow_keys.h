// What the tables of hosts and pairs know of a flow.
#pragma once

#include <cstdint>
#include <string_view>

namespace schuss::detect {

/// A flow's time, and hashes of its endpoints.
struct FlowKeys {
  double time = 0;
  std::uint64_t source = 0;
  std::uint64_t destination = 0;
  std::uint64_t hosts = 0;
  std::uint64_t source_and_port = 0;
  bool is_reply = false;  ///< Whether it is a one-way record of what the destination sent.

  static FlowKeys of(double time, std::string_view source, std::string_view destination,
                     std::string_view port);
  /// The `hosts` of a flow the other way.
  std::uint64_t reversed_hosts() const { return hosts << 32 | hosts >> 32; }
};

/// Tells a key from the others that have its place in a table. It is never 0.
inline std::uint32_t tag_of(std::uint64_t key) { return static_cast<std::uint32_t>(key >> 32) | 1; }

/// A time in four bytes. It starts again every eight years, so only differences have a meaning.
class Ticks {
 public:
  Ticks() = default;
  explicit Ticks(double time)
      : count_(static_cast<std::uint32_t>(static_cast<std::int64_t>(time * kInSecond))) {}

  /// In seconds.
  float operator-(Ticks earlier) const {
    return static_cast<float>(static_cast<std::int32_t>(count_ - earlier.count_)) / kInSecond;
  }

 private:
  static constexpr float kInSecond = 16;

  std::uint32_t count_;
};

}  // namespace schuss::detect
