// Finds the features that other features nearly explain, such as a buying and a selling price.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "schuss/models/row_reader.h"

namespace schuss::linear {

/// Those with a variance inflation factor above this are nearly collinear: the others leave under a
/// seventh of such a feature's spread unexplained.
inline constexpr double kMostInflation = 50;

/// At most 128 of them, in rising order, from a small sample of `rows`. Without biases, features
/// are measured from 0 and not from their means.
std::vector<std::uint32_t> collinear_features(const RowReader& reader,
                                              std::span<const RowIndex> rows, bool has_biases);

/// Sets `values` to the row's, in some rising `features`.
void gather_features(const kernels::FeatureRow& x, std::span<const std::uint32_t> features,
                     float* values);

}  // namespace schuss::linear
