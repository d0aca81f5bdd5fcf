#include "schuss/base/sort.h"

#include <array>
#include <bit>
#include <cstdint>
#include <numeric>

namespace schuss {
namespace {

constexpr int kDigitBits = 11;

// A digit of an integer whose order is that of the float.
std::uint32_t digit_of(float value, int shift) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t key = bits ^ (-(bits >> 31) | 1U << 31);
  return key >> shift & ((1U << kDigitBits) - 1);
}

}  // namespace

void radix_sort(std::vector<float>& values) {
  std::vector<float> moved(values.size());
  for (int shift = 0; shift < 32; shift += kDigitBits) {
    std::array<std::size_t, 1U << kDigitBits> places{};
    for (const float value : values) ++places[digit_of(value, shift)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
    for (const float value : values) moved[places[digit_of(value, shift)]++] = value;
    values.swap(moved);
  }
}

}  // namespace schuss
