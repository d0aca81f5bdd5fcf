// Adds label noise and outliers to data, to study how robust training is to them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "schuss/base/option.h"
#include "schuss/data/examples.h"
#include "schuss/preprocess/field.h"

namespace schuss {

/// spoil.cpp says what each field means.
struct SpoilOptions {
  std::optional<double> corrupt_labels;
  std::optional<double> outliers;
  std::optional<double> outlier_scale;
};

OptionGroup describe(SpoilOptions& options);

/// A copy in which the given shares of `rows`, to the nearest row, are spoiled. A wrong class is
/// any of the other `classes`, and a wrong number is another row's. With one seed, a larger share
/// spoils the same rows in the same way, and more. What is not spoiled is shared, not copied.
Examples spoil(Examples examples, std::span<const RowIndex> rows, std::size_t classes,
               const SpoilOptions& options, std::uint64_t seed, std::span<const Field> fields = {});

}  // namespace schuss
