#include "schuss/models/ensemble/walks.h"

#include <algorithm>

namespace schuss::ensemble {

void Walks::assign(const Embedding& embedding, std::span<const RowIndex> rows,
                   std::span<const WalkStep> steps) {
  walks_.clear();
  changes_.clear();
  for (std::uint32_t i = 0; i < steps.size(); ++i) {
    if (steps[i].starts()) walks_.push_back({i, 0, changes_.size(), 0});
    Walk& walk = walks_.back();
    for (std::size_t feature = steps[i].first; feature < steps[i].end;) {
      const Embedding::Slot& slot = embedding.slot_of(feature);
      changes_.push_back({walk.rows, static_cast<std::uint32_t>(slot.first_input),
                          static_cast<std::uint32_t>(slot.inputs)});
      ++walk.changes;
      feature = slot.feature + slot.field.features();
    }
    ++walk.rows;
  }
  ends_.resize(2 * size());
  for (std::size_t i = 0; i < size(); ++i) {
    ends_[i] = rows[walks_[i].first_row];
    ends_[size() + i] = rows[walks_[i].first_row + walks_[i].rows - 1];
  }
}

void Walks::follow(const float* inputs, std::size_t stride, const float* first_sums,
                   const float* weights, std::size_t width, float* sums) const {
  for (std::size_t i = 0; i < size(); ++i) {
    const Walk& walk = walks_[i];
    float* const own = sums + walk.first_row * width;
    std::copy_n(first_sums + i * width, width, own);
    kernels::follow_changes({std::span(changes_).subspan(walk.first_change, walk.changes),
                             inputs + i * stride, inputs + (size() + i) * stride},
                            weights, width, own);
  }
}

}  // namespace schuss::ensemble
