// How much memory a data set takes.
#pragma once

#include <cstddef>

#include "schuss/data/dataset.h"

namespace schuss {

struct Footprint {
  std::size_t stored = 0;  ///< Bytes, as it is.
  /// A generous estimate, with the examples made from it and the lists of rows that training keeps.
  std::size_t working = 0;

  Footprint& operator+=(const Footprint& other) {
    stored += other.stored;
    working += other.working;
    return *this;
  }
};

Footprint footprint_of(const Dataset& data);

}  // namespace schuss
