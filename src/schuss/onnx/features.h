// A model's preprocessing as the first part of an ONNX graph.
#pragma once

#include "schuss/onnx/graph.h"
#include "schuss/preprocess/preprocessor.h"

namespace schuss::onnx {

/// Adds the graph's inputs, and returns the scaled features: floats shaped N,C,H,W or N,D.
Name add_features(const Preprocessor& preprocessor, Graph& graph,
                  std::vector<std::string>& notices);

/// The input of a model of images, and images with each channel scaled.
Name add_image_input(Shape shape, Graph& graph);
Name scaled_images(const Name& x, const Scaling& scaling, Graph& graph);
/// The scaling of a model of images.
Scaling image_scaling(const Preprocessor& preprocessor);

/// The same, for a table or a matrix whose columns have encodings of their own.
Name add_column_features(const Json& encoder, const Preprocessor& preprocessor, Graph& graph,
                         std::vector<std::string>& notices);

/// x up to a size of `knee`, and from there on a logarithm with the same slope.
Name damped(const Name& x, float knee, float largest, Graph& graph);
/// Each row scaled to length 1, unless it is all zeros.
Name unit_rows(const Name& x, Graph& graph);

}  // namespace schuss::onnx
