// Data as models see it: numbers only. A Preprocessor makes these from a Dataset.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "schuss/data/features.h"
#include "schuss/data/sentences.h"

namespace schuss {

/// The class of a row whose label the model has never seen.
inline constexpr std::int32_t kUnknownClass = -1;

/// What a model must still do to each stored value: x -> (x - centre) * scale. Leaving this to the
/// model keeps bytes as bytes and sparse rows sparse. There is one entry for each channel of an
/// image or column of a matrix, or none where nothing is left to do.
struct Scaling {
  std::vector<float> centre;
  std::vector<float> scale;
};

/// Row r has the classes from starts[r] up to starts[r + 1]. Any kUnknownClass comes first.
struct LabelSets {
  Array<std::uint64_t> starts;
  Array<std::int32_t> classes;
};

struct Examples {
  std::variant<Images, DenseMatrix, SparseMatrix, Sequences> features;
  Scaling scaling;
  Array<std::int32_t> classes;  ///< For classification, if the rows have labels.
  Array<float> targets;         ///< For regression, if the rows have labels.
  Array<float> weights;         ///< Each row's weight in the loss. Empty if all are 1.
  /// Under --group, numbers the groups of the training rows from 0. A model that holds rows out for
  /// its own ends should keep each group together.
  Array<std::uint32_t> groups;
  Array<float> offsets;        ///< Adds to each of a regression's scores. Empty if all are 0.
  Array<float> other_targets;  ///< Those after the first, as [row][target].
  std::size_t target_count = 1;
  /// For a multi-label model. `classes` then has just one of each row's, or 0 if it has none.
  LabelSets label_sets = {};

  std::size_t rows() const {
    return std::visit([](const auto& form) { return form.rows; }, features);
  }
  float weight(RowIndex row) const { return weights.empty() ? 1.0F : weights[row]; }
  std::span<const std::int32_t> classes_of(RowIndex row) const {
    const auto& [starts, all] = label_sets;
    if (starts.empty()) return {&classes[row], 1};
    return {all.data() + starts[row], all.data() + starts[row + 1]};
  }
  float offset(RowIndex row) const { return offsets.empty() ? 0.0F : offsets[row]; }
  float target(RowIndex row, std::size_t k) const {
    return k == 0 ? targets[row] : other_targets[row * (target_count - 1) + k - 1];
  }
};

}  // namespace schuss
