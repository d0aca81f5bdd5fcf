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

struct Examples {
  std::variant<Images, DenseMatrix, SparseMatrix, Sequences> features;
  Scaling scaling;
  Array<std::int32_t> classes;  ///< For classification, if the rows have labels.
  Array<float> targets;         ///< For regression, if the rows have labels.
  Array<float> weights;         ///< Each row's weight in the loss. Empty if all are 1.
  /// Under --group, numbers the groups of the training rows from 0. A model that holds rows out for
  /// its own ends should keep each group together.
  Array<std::uint32_t> groups;

  std::size_t rows() const {
    return std::visit([](const auto& form) { return form.rows; }, features);
  }
  float weight(RowIndex row) const { return weights.empty() ? 1.0F : weights[row]; }
};

}  // namespace schuss
