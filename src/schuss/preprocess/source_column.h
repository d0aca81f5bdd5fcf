#pragma once

#include <string>

#include "schuss/data/dates.h"

namespace schuss {

/// A column of the training data, as a model takes it.
struct SourceColumn {
  enum Kind {
    kLeftOut,
    kNumber,
    kDate,
    kCategory,
    kText,
    kSparse,  ///< One of the very many numbers of a wide matrix, most of which are zero.
  };

  std::string name;
  Kind kind;
  DateFormat dates = {};  ///< For a date.
  std::string unit = {};  ///< What the cells of a number may have beside it.
};

}  // namespace schuss
