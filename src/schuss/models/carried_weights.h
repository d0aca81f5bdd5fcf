// Moves trained weights into a model with more inputs or classes, so that it starts with the same
// scores.
#pragma once

#include <span>

#include "schuss/optim/layout.h"
#include "schuss/preprocess/growth.h"

namespace schuss {

/// A tensor of one or two dimensions, in a flat vector.
template <class Float>
struct TensorView {
  const Tensor& tensor;
  std::span<Float> weights;

  std::size_t rows() const { return tensor.shape[0]; }
  std::size_t columns() const { return tensor.size() / rows(); }
  Float& at(std::size_t row, std::size_t column) const {
    return weights[tensor.offset + (tensor.channels_last && tensor.shape.size() == 2
                                        ? column * rows() + row
                                        : row * columns() + column)];
  }
};

/// Copies a tensor, whose rows follow `classes` and whose columns follow `inputs`. An empty list
/// keeps them as they are. New weights are 0, and a new class's bias is below those that it joins.
void carry_tensor(TensorView<const float> from, TensorView<float> to, const Sources& classes,
                  const Sources& inputs);

/// For a model whose first tensor multiplies the features, and whose last two are the classes'
/// weights and biases. Returns false for any other model, unless nothing has grown there.
bool carry_weights(const Layout& earlier, std::span<const float> from, const Layout& grown,
                   std::span<float> to, const Growth& growth);

}  // namespace schuss
