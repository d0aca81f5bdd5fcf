// A layer owns a part of the layout, and knows which steps to add to a Program.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "schuss/kernels/activations.h"
#include "schuss/kernels/windows.h"
#include "schuss/models/net/architecture.h"
#include "schuss/models/net/program.h"
#include "schuss/optim/layout.h"

namespace schuss::net {

/// A layer's output, and how to go back through the layer.
struct Traced {
  Value y;
  /// Adds the backward steps, from the gradient of y to that of the input. It is called only if y
  /// has a gradient, and its result is used only if the input has one.
  ///
  /// The target of the weights' gradient may be the weights themselves, so a layer must be done
  /// with reading them before it adds to it. dy already carries the pass's scale and the division
  /// by the batch's size, so that gradient is a plain sum over the rows.
  std::function<Value(const Value& dy)> backward;
};

class Layer {
 public:
  virtual ~Layer() = default;
  /// Sets the layer's own weights as PyTorch would by default. They start as zeros.
  virtual void initialize(std::span<float> /*weights*/, std::uint64_t /*seed*/) const {}
  /// Adds the forward steps.
  virtual Traced emit(Program& program, const Value& x) const = 0;
};

using LayerPointer = std::unique_ptr<Layer>;

/// The layers in order, with their tensors added to `layout`. They have been through fit_layers.
LayerPointer make_sequence(std::span<const LayerSpec> layers, Layout& layout);

/// `pooling`, if any, is a 2 by 2 max-pooling that follows. One kernel may then do both.
LayerPointer make_convolution(const LayerSpec& spec, Layout& layout, LayerPointer pooling = {});
LayerPointer make_dense(const LayerSpec& spec, Layout& layout);
LayerPointer make_batch_norm(const LayerSpec& spec, Layout& layout);
LayerPointer make_layer_norm(const LayerSpec& spec, Layout& layout);
LayerPointer make_max_pooling(const LayerSpec& spec);
LayerPointer make_average_pooling(const LayerSpec& spec);
LayerPointer make_global_max_pooling(Shape input);
LayerPointer make_global_average_pooling(Shape input);
LayerPointer make_activation(kernels::Activation activation);
/// `stream` keeps its random draws apart from those of other layers.
LayerPointer make_dropout(double rate, bool by_channel, std::uint32_t stream);
LayerPointer make_flatten();

/// A first dense layer on very many features, which reads sparse rows itself.
LayerPointer make_wide_input(const LayerSpec& spec, Layout& layout);
bool is_wide_input(const LayerSpec& spec);

inline kernels::Window window_of(const LayerSpec& spec) {
  return {spec.input.channels, spec.input.height, spec.input.width,
          spec.size,           spec.stride,       spec.pad};
}

}  // namespace schuss::net
