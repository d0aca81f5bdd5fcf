// Keeps the doubles of a matrix that is being read as floats, where they are needed.
#pragma once

#include <cstddef>
#include <span>

#include "schuss/base/buffer.h"
#include "schuss/io/array/array_data.h"

namespace schuss {

/// A small matrix keeps all its digits, since that costs little. For others, see blurred_columns.h.
class DigitKeeper {
 public:
  /// The array has two dimensions, and must outlive the keeper.
  explicit DigitKeeper(const StoredArray& array);

  /// The first block must have this many values, or all that there are.
  std::size_t first_block() const;
  /// Takes the next `block` of floats, which came from `stored`, and follows the floats `before`.
  void take(const std::byte* stored, std::span<const float> before, std::span<const float> block);
  /// In the order of the file. Empty if floats will do.
  Buffer<double> finish() && { return std::move(doubles_); }

 private:
  bool starts_blurred_column(const std::byte* stored, std::size_t first, std::size_t count) const;

  const StoredArray& array_;
  std::size_t count_;
  bool keeps_all_;
  Buffer<double> doubles_;
};

}  // namespace schuss
