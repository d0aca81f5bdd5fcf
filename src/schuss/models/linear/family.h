#pragma once

#include "schuss/models/family.h"

namespace schuss::linear {

/// logistic, svm, squared-hinge, perceptron, adaline, least-squares, huber, lasso, elastic-net,
/// modified-huber, insensitive(E) and squared-insensitive(E).
/// With no model named, it gives logistic for classes and least-squares for numbers.
const Family& family();

}  // namespace schuss::linear
