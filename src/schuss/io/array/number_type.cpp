#include "schuss/io/array/number_type.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace schuss {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class Stored, class T>
void convert_from(bool big_endian, const std::byte* stored, std::span<T> out) {
  for (T& value : out) {
    std::array<std::byte, sizeof(Stored)> bytes{};
    std::copy_n(stored, bytes.size(), bytes.begin());
    if (big_endian) std::reverse(bytes.begin(), bytes.end());
    value = static_cast<T>(std::bit_cast<Stored>(bytes));
    stored += bytes.size();
  }
}

template <class T, class... Stored>
void convert_by_size(NumberType type, const std::byte* stored, std::span<T> out) {
  ((sizeof(Stored) == type.bytes ? convert_from<Stored>(type.big_endian, stored, out) : void()),
   ...);
}

}  // namespace

template <class T>
void convert_numbers(NumberType type, const std::byte* stored, std::span<T> out) {
  using namespace std;  // The fixed-width integers.
  switch (type.kind) {
    case NumberType::kUnsigned:
      return convert_by_size<T, uint8_t, uint16_t, uint32_t, uint64_t>(type, stored, out);
    case NumberType::kSigned:
      return convert_by_size<T, int8_t, int16_t, int32_t, int64_t>(type, stored, out);
    case NumberType::kFloat:
      return convert_by_size<T, Eigen::half, float, double, long double>(type, stored, out);
    case NumberType::kBrainFloat:
      return convert_by_size<T, Eigen::bfloat16>(type, stored, out);
  }
}

template void convert_numbers(NumberType, const std::byte*, std::span<float>);
template void convert_numbers(NumberType, const std::byte*, std::span<double>);

}  // namespace schuss
