// A network as users write it: "conv(10,5) maxpool(2) relu flatten dense(10)".
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/data/features.h"

namespace schuss::net {

/// Each switch on a kind lists them all, with no `default`, so the compiler shows where a new one
/// is needed. They count from 0 without gaps.
enum class LayerKind {
  kConv,
  kDense,
  kMaxPool,
  kAvgPool,
  kGlobalMaxPool,
  kGlobalAvgPool,
  kBatchNorm,
  kLayerNorm,
  kDropout,
  kChannelDropout,
  kFlatten,
  kResidual,
  kRelu,
  kLeakyRelu,
  kElu,
  kTanh,
  kSigmoid,
  kSilu,
  kGelu,
  kWhiten,
  kMirror,
};

struct LayerSpec {
  LayerKind kind;
  std::size_t outputs = 0;  ///< Channels or units.
  std::size_t size = 0;     ///< Of the window, which is square.
  std::size_t stride = 1;
  std::size_t pad = 0;
  double rate = 0;  ///< A dropout's probability, or a leaky ReLU's slope.
  std::vector<LayerSpec> inner;
  std::vector<LayerSpec> shortcut;  ///< Of a residual block. Empty for the identity.

  // Set by fit_layers.
  /// As torch.nn.Sequential numbers it: "3", or in a residual block "4.0" and "4.shortcut.0".
  std::string name;
  Shape input;
  Shape output;
  bool flat_input = false;  ///< A row of features, which an image of one pixel is not.

  /// Of a layer with a window: the output's height or width, for that of the input.
  std::size_t output_length(std::size_t length) const {
    return (length + 2 * pad - size) / stride + 1;
  }
};

/// What batch and layer normalisation add to a variance. It is PyTorch's and ONNX's default.
inline constexpr double kNormEpsilon = 1e-5;

using Architecture = std::vector<LayerSpec>;

/// Throws UsageError, naming the layer and what is wrong with it.
Architecture parse_layers(std::string_view text);
std::string to_text(const Architecture& layers);
std::string to_text(const LayerSpec& layer);

/// Whether `text` starts with the name of a layer.
bool starts_with_layer(std::string_view text);

/// Works out each layer's name and shapes, and adds each `flatten` that was left out. An input of
/// one pixel is a row of features. Throws Error if the layers do not fit the input, or do not end
/// in `outputs` values.
Architecture fit_layers(Architecture layers, Shape input, std::size_t outputs);

/// The same for layers that are only a part of a network, and so may end in any shape.
Architecture fit_part(Architecture layers, Shape input);

}  // namespace schuss::net
