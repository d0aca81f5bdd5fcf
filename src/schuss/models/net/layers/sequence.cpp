// Layers made of layers.
#include <algorithm>

#include "schuss/kernels/arrays.h"
#include "schuss/models/net/layers/layer.h"

namespace schuss::net {
namespace {

class Sequence final : public Layer {
 public:
  explicit Sequence(std::vector<LayerPointer> layers) : layers_(std::move(layers)) {}

  void initialize(std::span<float> weights, std::uint64_t seed) const override {
    for (const LayerPointer& layer : layers_) layer->initialize(weights, seed);
  }

  Traced emit(Program& program, const Value& x) const override {
    std::vector<Traced> traces;
    for (const LayerPointer& layer : layers_) {
      traces.push_back(layer->emit(program, traces.empty() ? x : traces.back().y));
    }
    return {traces.back().y, [traces](Value gradient) {
              for (auto it = traces.rbegin(); it != traces.rend() && it->y.has_gradient; ++it) {
                gradient = it->backward(gradient);
              }
              return gradient;
            }};
  }

 private:
  std::vector<LayerPointer> layers_;
};

class Residual final : public Layer {
 public:
  explicit Residual(LayerPointer inner) : inner_(std::move(inner)) {}

  void initialize(std::span<float> weights, std::uint64_t seed) const override {
    inner_->initialize(weights, seed);
  }

  Traced emit(Program& program, const Value& x) const override {
    const Traced branch = inner_->emit(program, x);
    return {sum(program, branch.y, x), [&program, x, branch](const Value& dy) {
              const Value through = branch.backward(dy);
              return x.has_gradient ? sum(program, through, dy) : Value();
            }};
  }

 private:
  static Value sum(Program& program, const Value& a, const Value& b) {
    const Value total = program.in_place_of(a);
    program.per_group({a, b, total}, [=](const Group& group) {
      kernels::add(group[a], group[b], group[total], group.rows * a.size());
    });
    return total;
  }

  LayerPointer inner_;
};

LayerPointer make_layers(std::span<const LayerSpec> written, Layout& layout,
                         std::uint32_t& dropouts, bool at_input = false);

LayerPointer make_layer(const LayerSpec& spec, Layout& layout, std::uint32_t& dropouts) {
  switch (spec.kind) {
    case LayerKind::kConv:
      return make_convolution(spec, layout);
    case LayerKind::kDense:
      return is_wide_input(spec) ? make_wide_input(spec, layout) : make_dense(spec, layout);
    case LayerKind::kMaxPool:
    case LayerKind::kAvgPool:
      return make_pooling(spec);
    case LayerKind::kGlobalMaxPool:
    case LayerKind::kGlobalAvgPool:
      return make_global_pooling(spec);
    case LayerKind::kBatchNorm:
      return make_batch_norm(spec, layout);
    case LayerKind::kDropout:
    case LayerKind::kChannelDropout:
      return make_dropout(spec, dropouts++);
    case LayerKind::kFlatten:
      return make_flatten();
    case LayerKind::kResidual:
      return std::make_unique<Residual>(make_layers(spec.inner, layout, dropouts));
    default:
      return make_activation(spec);
  }
}

bool never_falls(LayerKind kind) {
  using enum LayerKind;
  return kind == kRelu || kind == kLeakyRelu || kind == kElu || kind == kTanh || kind == kSigmoid;
}

LayerPointer make_layers(std::span<const LayerSpec> written, Layout& layout,
                         std::uint32_t& dropouts, bool at_input) {
  // Such an activation commutes with max-pooling, and pooling first is less work.
  std::vector<LayerSpec> specs(written.begin(), written.end());
  for (std::size_t i = 1; i < specs.size(); ++i) {
    if (specs[i].kind == LayerKind::kMaxPool && never_falls(specs[i - 1].kind)) {
      std::swap(specs[i - 1], specs[i]);
    }
  }
  std::vector<LayerPointer> layers;
  std::span<const LayerSpec> rest = specs;
  if (at_input && specs.size() > 1 && is_pooled_convolution(specs[0], specs[1])) {
    layers.push_back(make_pooled_convolution(specs[0], layout));
    rest = rest.subspan(2);
  }
  for (const LayerSpec& spec : rest) layers.push_back(make_layer(spec, layout, dropouts));
  return std::make_unique<Sequence>(std::move(layers));
}

}  // namespace

LayerPointer make_sequence(std::span<const LayerSpec> layers, Layout& layout) {
  std::uint32_t dropouts = 0;
  return make_layers(layers, layout, dropouts, true);
}

}  // namespace schuss::net
