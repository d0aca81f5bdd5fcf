// Fitting an architecture to its input: the names and shapes of its layers.
#include <algorithm>
#include <stdexcept>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/models/net/architecture.h"

namespace schuss::net {
namespace {

// What passes from layer to layer. An image of one pixel is not flat: as in PyTorch, it needs a
// `flatten` before a dense layer, which takes an index in the tensors' names.
struct Signal {
  Shape shape;
  bool flat;

  std::string text() const {
    if (flat) return fmt::format("a row of {} values", shape.size());
    return fmt::format("{}x{}x{} (channels, height, width)", shape.channels, shape.height,
                       shape.width);
  }
};

template <class... Args>
[[noreturn]] void misfit(const LayerSpec& layer, fmt::format_string<Args...> why, Args&&... args) {
  throw Error("the model does not fit the data: layer {}, {}, {}", layer.name, to_text(layer),
              fmt::format(why, std::forward<Args>(args)...));
}

bool needs_flat_input(const LayerSpec& layer) {
  if (layer.kind == LayerKind::kDense) return true;
  return std::ranges::any_of(layer.inner, needs_flat_input) ||
         std::ranges::any_of(layer.shortcut, needs_flat_input);
}

Shape slide_window(const LayerSpec& layer, const Signal& in) {
  if (std::min(in.shape.height, in.shape.width) + 2 * layer.pad < layer.size) {
    misfit(
        layer,
        "has a window larger than its input, which is {}; use a smaller one, pad=, or less pooling",
        in.text());
  }
  return {layer.outputs > 0 ? layer.outputs : in.shape.channels,
          layer.output_length(in.shape.height), layer.output_length(in.shape.width)};
}

Signal fit_sequence(Architecture& layers, Signal signal, const std::string& prefix);

void require_image(const LayerSpec& layer, const Signal& in) {
  if (in.flat) misfit(layer, "needs an image, but its input is {}", in.text());
}

void require_enough_patch(const LayerSpec& layer, const Signal& in) {
  const double values = 1.0 * layer.size * layer.size * in.shape.channels;
  if (values > limits::kWhitenedValues)
    misfit(layer, "has patches of {} values, and the limit is {}", values,
           with_commas(limits::kWhitenedValues));
  if (layer.outputs > 2 * values)
    misfit(layer, "has patches of {} values, which give at most {} channels", values, 2 * values);
}

Signal fit_residual(LayerSpec& layer, const Signal& in) {
  const Signal out = fit_sequence(layer.inner, in, layer.name + ".");
  const Signal around = fit_sequence(layer.shortcut, in, layer.name + ".shortcut.");
  if (out.shape == around.shape && out.flat == around.flat) return out;
  if (!layer.shortcut.empty())
    misfit(layer, "gives {}, but its shortcut gives {}", out.text(), around.text());
  const LayerSpec projection = {.kind = out.flat ? LayerKind::kDense : LayerKind::kConv,
                                .outputs = out.shape.channels,
                                .size = 1,
                                .stride = divide_up(in.shape.height, out.shape.height)};
  misfit(layer,
         "must keep the shape of its input, {}, but gives {}; add a projection, such as "
         "shortcut={}",
         in.text(), out.text(), to_text(projection));
}

// Checks a layer's input, and returns its output.
Signal fit_layer(LayerSpec& layer, const Signal& in) {
  using enum LayerKind;
  switch (layer.kind) {
    case kConv:
    case kMaxPool:
    case kAvgPool:
      require_image(layer, in);
      return {slide_window(layer, in), false};
    case kWhiten:
      require_image(layer, in);
      require_enough_patch(layer, in);
      return {slide_window(layer, in), false};
    case kGlobalMaxPool:
    case kGlobalAvgPool:
      require_image(layer, in);
      return {{in.shape.channels}, false};
    case kMirror:
    case kChannelDropout:
      require_image(layer, in);
      return in;
    case kDense:
      return {{layer.outputs}, true};
    case kFlatten:
      return {{in.shape.size()}, true};
    case kResidual:
      return fit_residual(layer, in);
    case kBatchNorm:
    case kLayerNorm:
    case kDropout:
    case kRelu:
    case kLeakyRelu:
    case kElu:
    case kTanh:
    case kSigmoid:
    case kSilu:
    case kGelu:
      return in;
  }
  throw std::logic_error("a kind of layer has no shape");
}

// `mirror` and `whiten` work on the input images themselves.
void check_place(const LayerSpec& layer, const Architecture& layers) {
  if (layer.kind == LayerKind::kMirror && (layer.name != "0" || layers.size() == 1))
    misfit(layer, "must be the first of several");
  const char* first = layers.front().kind == LayerKind::kMirror ? "1" : "0";
  if (layer.kind == LayerKind::kWhiten && layer.name != first)
    misfit(layer, "must be the first, or follow mirror");
}

Signal fit_sequence(Architecture& layers, Signal signal, const std::string& prefix) {
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (!signal.flat && needs_flat_input(layers[i])) {
      layers.insert(layers.begin() + static_cast<std::ptrdiff_t>(i), {LayerKind::kFlatten});
    }
    LayerSpec& layer = layers[i];
    layer.name = prefix + std::to_string(i);
    layer.input = signal.shape;
    layer.flat_input = signal.flat;
    signal = fit_layer(layer, signal);
    layer.output = signal.shape;
    check_place(layer, layers);
    // A convolution also unfolds one row of patches, which may be larger than its output.
    const double widest =
        std::max<double>(layer.output.channels, 1.0 * layer.size * layer.size *
                                                    layer.input.channels / layer.output.height);
    if (layer.output != layer.input || layer.size > 0) {
      if (widest * layer.output.height * layer.output.width > limits::kImageValues) {
        misfit(layer, "needs more than the limit of {} values for each example",
               with_commas(limits::kImageValues));
      }
    }
  }
  return signal;
}

}  // namespace

Architecture fit_part(Architecture layers, Shape input) {
  fit_sequence(layers, {input, input.pixels() == 1}, "");
  return layers;
}

Architecture fit_layers(Architecture layers, Shape input, std::size_t outputs) {
  const Signal first = {input, input.pixels() == 1};
  Signal last = fit_sequence(layers, first, "");
  if (last.shape.size() != outputs) {
    throw Error(
        "the model does not fit the data: it ends in {}, and the data needs {}; end it with "
        "dense({}){}",
        last.text(), outputs, outputs,
        last.shape.size() == 1 ? ", or give --task regression if the labels are amounts" : "");
  }
  if (!last.flat) {
    layers.push_back({LayerKind::kFlatten});
    fit_sequence(layers, first, "");
  }
  return layers;
}

}  // namespace schuss::net
