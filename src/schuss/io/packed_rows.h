// A data set's rows as bytes, for a temporary file or another rank of the same program. They are
// never kept, so the form has no version and reading checks nothing.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "schuss/data/dataset.h"

namespace schuss {

/// The name, the notices and most of the layout are left out.
class PackedRows {
 public:
  explicit PackedRows(Dataset data);
  PackedRows(const PackedRows&) = delete;
  PackedRows& operator=(const PackedRows&) = delete;

  /// The bytes are these, one after another. Large arrays are not copied.
  std::span<const std::span<const std::byte>> parts() const { return parts_; }
  std::size_t size() const { return size_; }
  Buffer<std::byte> joined() const;

 private:
  Dataset data_;
  std::string head_;
  std::vector<std::span<const std::byte>> parts_;
  std::size_t size_ = 0;
};

/// The arrays share `bytes`, which must start on a multiple of 8.
Dataset unpack_rows(const Array<std::byte>& bytes);

}  // namespace schuss
