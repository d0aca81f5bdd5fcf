// Data as a file or a caller gave it, before anything is learnt from it.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "schuss/data/features.h"
#include "schuss/data/labels.h"

namespace schuss {

struct Dataset {
  std::string source;  ///< The name to use in messages.
  std::variant<Images, DenseMatrix, SparseMatrix> features;
  std::optional<Labels> labels;

  std::size_t rows() const {
    return std::visit([](const auto& form) { return form.rows; }, features);
  }
};

}  // namespace schuss
