// What the formats that hold one n-dimensional array share: turning it into rows or labels.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "schuss/data/dataset.h"
#include "schuss/io/array/number_type.h"

namespace schuss {

/// An array whose header has been read.
struct StoredArray {
  std::string name;  ///< For messages.
  NumberType type;
  std::vector<std::size_t> shape;
  /// No more bytes than this can follow.
  std::size_t size_bound;
  /// Fills its argument with the next bytes, or as many as are left, and returns how many.
  std::function<std::size_t(std::span<std::byte>)> read;
  bool column_major = false;   ///< Fortran's order, in which the first index runs fastest.
  bool channels_last = false;  ///< Whether four dimensions are N,H,W,C.
  /// For an array of texts, the numbers in each: UTF-32 code points, or bytes.
  std::size_t characters = 0;
  /// As `read`, from an offset in the values. Null if the file cannot seek.
  std::function<std::size_t(std::size_t, std::span<std::byte>)> read_at;
  bool is_piece = false;  ///< Of a larger array.
};

/// Throws Error for a header that is impossible, or past the limits.
std::size_t checked_value_count(const StoredArray& array);

/// Rows from an array shaped N,D, or images from one with three or four dimensions. Both functions
/// refuse an impossible header before allocating, and data that is short, long or infinite. NaN is
/// a missing value, except in images.
Dataset read_array_features(const StoredArray& array);

/// From an array of numbers or texts shaped N or N,1, or one-hot rows shaped N,K.
Labels read_array_labels(const StoredArray& array);

/// Throws Error if the numbers of rows differ.
void attach_labels(Dataset& data, Labels labels, const std::string& labels_name);

}  // namespace schuss
