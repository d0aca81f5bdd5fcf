// Makes each layer from its LayerSpec, and joins layers in sequences and residual blocks.
#include <algorithm>
#include <stdexcept>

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
  /// A null `shortcut` is the identity.
  Residual(LayerPointer inner, LayerPointer shortcut)
      : inner_(std::move(inner)), shortcut_(std::move(shortcut)) {}

  void initialize(std::span<float> weights, std::uint64_t seed) const override {
    inner_->initialize(weights, seed);
    if (shortcut_) shortcut_->initialize(weights, seed);
  }

  Traced emit(Program& program, const Value& x) const override {
    const Traced branch = inner_->emit(program, x);
    const Traced around = shortcut_ ? shortcut_->emit(program, x) : Traced{x, std::identity()};
    return {sum(program, branch.y, around.y), [&program, x, branch, around](const Value& dy) {
              const Value direct = around.y.has_gradient ? around.backward(dy) : Value();
              const Value through = branch.y.has_gradient ? branch.backward(dy) : Value();
              return x.has_gradient ? sum(program, through, direct) : Value();
            }};
  }

 private:
  static Value sum(Program& program, const Value& a, const Value& b) {
    Value total = program.in_place_of(a);
    total.has_gradient = a.has_gradient || b.has_gradient;
    program.per_group({a, b, total}, [=](const Group& group) {
      kernels::add(group[a], group[b], group[total], group.rows * a.size());
    });
    return total;
  }

  LayerPointer inner_;
  LayerPointer shortcut_;
};

// A layer on the network's input whose weights are not trained, so that no gradient reaches it.
class Untrained final : public Layer {
 public:
  Untrained(LayerPointer inner, const LayerSpec& spec, Layout& layout) : inner_(std::move(inner)) {
    for (const char* part : {".weight", ".bias"})
      layout.tensor(spec.name + part).role = Role::kStatistic;
  }

  Traced emit(Program& program, const Value& x) const override {
    Value y = inner_->emit(program, x).y;
    y.has_gradient = false;
    return {y};
  }

 private:
  LayerPointer inner_;
};

LayerPointer make_filters(const LayerSpec& spec, Layout& layout, LayerPointer pooling = {}) {
  LayerPointer convolution = make_convolution(spec, layout, std::move(pooling));
  if (spec.kind != LayerKind::kWhiten) return convolution;
  return std::make_unique<Untrained>(std::move(convolution), spec, layout);
}

LayerPointer make_layers(std::span<const LayerSpec> written, Layout& layout,
                         std::uint32_t& dropouts);

LayerPointer make_layer(const LayerSpec& spec, Layout& layout, std::uint32_t& dropouts) {
  using enum LayerKind;
  using kernels::Activation;
  switch (spec.kind) {
    case kConv:
    case kWhiten:
      return make_filters(spec, layout);
    case kMirror:  // make_layers leaves it out, since it is the scorer that takes both views.
      break;
    case kDense:
      return is_wide_input(spec) ? make_wide_input(spec, layout) : make_dense(spec, layout);
    case kMaxPool:
      return make_max_pooling(spec);
    case kAvgPool:
      return make_average_pooling(spec);
    case kGlobalMaxPool:
      return make_global_max_pooling(spec.input);
    case kGlobalAvgPool:
      return make_global_average_pooling(spec.input);
    case kBatchNorm:
      return make_batch_norm(spec, layout);
    case kLayerNorm:
      return make_layer_norm(spec, layout);
    case kDropout:
      return make_dropout(spec.rate, /*by_channel=*/false, dropouts++);
    case kChannelDropout:
      return make_dropout(spec.rate, /*by_channel=*/true, dropouts++);
    case kFlatten:
      return make_flatten();
    case kResidual: {
      LayerPointer inner = make_layers(spec.inner, layout, dropouts);
      return std::make_unique<Residual>(
          std::move(inner),
          spec.shortcut.empty() ? nullptr : make_layers(spec.shortcut, layout, dropouts));
    }
    case kRelu:
      return make_activation({Activation::kRelu});
    case kLeakyRelu:
      return make_activation({Activation::kLeakyRelu, static_cast<float>(spec.rate)});
    case kElu:
      return make_activation({Activation::kElu});
    case kTanh:
      return make_activation({Activation::kTanh});
    case kSigmoid:
      return make_activation({Activation::kSigmoid});
    case kSilu:
      return make_activation({Activation::kSilu});
    case kGelu:
      return make_activation({Activation::kGelu});
  }
  throw std::logic_error("a kind of layer has no implementation");
}

bool halves(const LayerSpec& spec) {
  return spec.kind == LayerKind::kMaxPool && spec.size == 2 && spec.stride == 2 && spec.pad == 0;
}

// For speed alone: a kind that is not listed runs where it was written.
bool is_monotonic_activation(LayerKind kind) {
  using enum LayerKind;
  return kind == kRelu || kind == kLeakyRelu || kind == kElu || kind == kTanh || kind == kSigmoid;
}

// Batch normalisation undoes the scale and the bias of the layer before it, through max-pooling
// too.
void mark_normalised(std::span<const LayerSpec> specs, Layout& layout) {
  using enum LayerKind;
  const LayerSpec* affine = nullptr;
  for (const LayerSpec& spec : specs) {
    if (spec.kind == kBatchNorm && affine != nullptr) {
      for (const char* part : {".weight", ".bias"})
        layout.tensor(affine->name + part).pace.normalised = true;
    }
    if (spec.kind != kMaxPool) affine = spec.kind == kConv || spec.kind == kDense ? &spec : nullptr;
  }
}

LayerPointer make_layers(std::span<const LayerSpec> written, Layout& layout,
                         std::uint32_t& dropouts) {
  // A monotonic activation commutes with max-pooling, and pooling first is less work.
  std::vector<LayerSpec> specs(written.begin(), written.end());
  for (std::size_t i = 1; i < specs.size(); ++i) {
    if (specs[i].kind == LayerKind::kMaxPool && is_monotonic_activation(specs[i - 1].kind)) {
      std::swap(specs[i - 1], specs[i]);
    }
  }
  std::vector<LayerPointer> layers;
  for (std::size_t i = specs.front().kind == LayerKind::kMirror ? 1 : 0; i < specs.size(); ++i) {
    const LayerSpec& spec = specs[i];
    const bool convolves = spec.kind == LayerKind::kConv || spec.kind == LayerKind::kWhiten;
    const bool pooled = convolves && i + 1 < specs.size() && halves(specs[i + 1]);
    layers.push_back(pooled ? make_filters(spec, layout, make_max_pooling(specs[++i]))
                            : make_layer(spec, layout, dropouts));
  }
  mark_normalised(specs, layout);
  return std::make_unique<Sequence>(std::move(layers));
}

}  // namespace

LayerPointer make_sequence(std::span<const LayerSpec> layers, Layout& layout) {
  std::uint32_t dropouts = 0;
  return make_layers(layers, layout, dropouts);
}

}  // namespace schuss::net
