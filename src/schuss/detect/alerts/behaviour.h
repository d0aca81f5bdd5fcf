// What a suspect flow is part of, as far as the reasons for its score show it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "schuss/detect/columns/schema.h"

namespace schuss::detect {

enum class Behaviour : std::uint8_t {
  kUnusual,
  kScan,
  kBeacon,
  kUpload,
  kBurst,  ///< Many flows from its source.
  kFlood,  ///< Many flows to its destination.
};

/// An analyst is told of a burst as a flood from one host.
inline constexpr std::array<std::string_view, 5> kBehaviourNames = {"unusual", "scan", "beacon",
                                                                    "upload", "flood"};
std::string_view name_of(Behaviour behaviour);

/// Whether one source's flows go to many hosts or ports, with few to each, as a scan's do.
bool is_spread(double flows, double targets);

class BehaviourSigns {
 public:
  explicit BehaviourSigns(const FlowSchema& schema);

  /// `reasons` are fields, the weightiest first, and `numbers` are the flow's.
  Behaviour behaviour_of(std::span<const std::uint32_t> reasons, const double* numbers,
                         bool is_reply) const;

 private:
  std::vector<Behaviour> signs_;  // What a high value shows, for each number.
  // The places of three of the source's counts, if hosts are counted.
  std::size_t flows_ = 0;
  std::size_t hosts_ = 0;
  std::size_t ports_ = 0;
};

}  // namespace schuss::detect
