#pragma once

#include "schuss/models/family.h"

namespace schuss::linear {

/// logistic, svm, squared-hinge, perceptron, adaline, least-squares, huber, lasso, elastic-net,
/// modified-huber, insensitive(E) and squared-insensitive(E).
/// With no model named, it gives logistic for classes and least-squares for numbers.
const Family& family();

/// How many updates to leave between merges of copies of the weights, for rows with so many
/// non-zeros, so that merging is a small share of the work.
std::uint64_t merge_interval(std::size_t columns, double non_zeros);

}  // namespace schuss::linear
