// Data as a file or a caller gave it, before anything is learnt from it.
#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "schuss/data/features.h"
#include "schuss/data/labels.h"
#include "schuss/data/layout.h"
#include "schuss/data/sentences.h"
#include "schuss/data/table.h"

namespace schuss {

struct Population;

struct Dataset {
  std::string source;  ///< The name to use in messages.
  std::variant<Images, DenseMatrix, SparseMatrix, Table, Sentences> features;
  std::optional<Labels> labels;      ///< For each row, or for each token of Sentences.
  Array<float> weights;              ///< Each row's weight, 0 or more. Empty if all are 1.
  std::optional<Column> id;          ///< Text to carry through to predictions, as it was written.
  FileLayout layout;                 ///< Of the file, if the data came from one.
  std::vector<std::string> notices;  ///< What the reader has to tell, such as lines it skipped.
  /// Set if the source has more rows: these are this share of the stretch that they were drawn
  /// from.
  std::optional<double> sample_share;
  /// Set if those other rows can be read as well, as a pipe's cannot.
  std::shared_ptr<const Population> population;

  std::size_t rows() const {
    return std::visit([](const auto& form) { return form.rows; }, features);
  }
  float weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
  /// Sentences have tags throughout, or not at all.
  bool has_label(std::size_t row) const {
    return labels &&
           (std::holds_alternative<Sentences>(features) || !std::isnan(labels->values[row]));
  }
};

}  // namespace schuss
