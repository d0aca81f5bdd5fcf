// Along a walk, few of a member's inputs change from row to row. So its first layer's sums follow
// from those of the row before, and only the two ends need embedding.
#pragma once

#include <span>
#include <vector>

#include "schuss/models/ensemble/embedding.h"
#include "schuss/models/model.h"

namespace schuss::ensemble {

class Walks {
 public:
  /// No input may change twice in a walk.
  void assign(const Embedding& embedding, std::span<const RowIndex> rows,
              std::span<const WalkStep> steps);
  void clear() { walks_.clear(); }

  std::size_t size() const { return walks_.size(); }
  /// The first row of each walk, and then the last of each.
  std::span<const RowIndex> ends() const { return ends_; }

  /// Writes a layer's sums for all rows. `inputs` are those of the ends, `stride` apart, and
  /// `first_sums` those of the first rows.
  void follow(const float* inputs, std::size_t stride, const float* first_sums,
              const float* weights, std::size_t width, float* sums) const;

 private:
  struct Walk {
    std::uint32_t first_row;
    std::uint32_t rows;
    std::size_t first_change;
    std::size_t changes;
  };

  std::vector<Walk> walks_;
  std::vector<RowIndex> ends_;
  std::vector<kernels::InputChange> changes_;
};

}  // namespace schuss::ensemble
