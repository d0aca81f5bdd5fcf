// A model's tensors as scikit-learn's users see them: in double precision, and for features and
// targets that are measured from 0, where the model itself may have other origins.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "schuss/optim/layout.h"
#include "schuss/preprocess/preprocessor.h"

namespace schuss::sklearn {

/// By name, with the values in the order that files have.
using Tensors = std::map<std::string, std::vector<double>>;

Tensors tensors_of(const Preprocessor& preprocessor, const Layout& layout,
                   std::span<const float> weights);

/// Throws Error if one of those that are given has a wrong size.
Tensors with_replaced(Tensors all, const Tensors& given);

/// The reverse of tensors_of. Throws Error for a value that is not finite.
void store_tensors(Tensors all, const Preprocessor& preprocessor, const Layout& layout,
                   std::span<float> weights);

}  // namespace schuss::sklearn
