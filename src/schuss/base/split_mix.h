// The finaliser of SplitMix64 (Steele, Lea and Flood 2014), for draws where a Random costs too
// much.
#pragma once

#include <cstdint>

namespace schuss {

/// Without its last step, so only the high half is well mixed.
inline std::uint64_t mix_high_bits(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  return (bits ^ bits >> 27) * 0x94d049bb133111eb;
}

inline std::uint64_t mix_bits(std::uint64_t bits) {
  bits = mix_high_bits(bits);
  return bits ^ bits >> 31;
}

/// The draw at `index` in the stream of `key`.
inline std::uint32_t split_mix_draw(std::uint64_t key, std::uint64_t index) {
  return static_cast<std::uint32_t>(mix_high_bits(key + (index + 1) * 0x9e3779b97f4a7c15) >> 32);
}

}  // namespace schuss
