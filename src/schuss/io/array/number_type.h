// The ways that binary formats store a number.
#pragma once

#include <cstddef>
#include <span>

namespace schuss {

struct NumberType {
  enum Kind { kUnsigned, kSigned, kFloat, kBrainFloat };
  Kind kind;
  std::size_t bytes;  ///< 1, 2, 4 or 8, or the size of a long double.
  bool big_endian = false;

  bool is_byte() const { return kind == kUnsigned && bytes == 1; }
};

/// Converts `out.size()` numbers, which need not be aligned. T is float or double.
template <class T>
void convert_numbers(NumberType type, const std::byte* stored, std::span<T> out);

}  // namespace schuss
