#include "schuss/models/net/layers/convolution.h"

#include "schuss/models/net/layers/layer.h"

namespace schuss::net {
namespace {

Value emit_backward(Program& program, Convolving c, const Value& dy) {
  c.x = program.recall(c.x);
  const bool fast = winograd::applies(c.window) &&
                    winograd::backward_cost(program, c) < direct::backward_cost(c, dy);
  return (fast ? winograd::emit_backward : direct::emit_backward)(program, c, dy);
}

class Convolution final : public Layer {
 public:
  Convolution(const LayerSpec& spec, Layout& layout)
      : window_(window_of(spec)),
        output_(spec.output),
        weights_(spec.name, {spec.outputs, spec.input.channels, spec.size, spec.size}, true,
                 layout) {}

  void initialize(std::span<float> weights, std::uint64_t seed) const override {
    weights_.initialize(weights, seed);
  }

  Traced emit(Program& program, const Value& x) const override {
    const Convolving c = {window_, weights_, x, program.value(output_)};
    const bool fast =
        winograd::applies(window_) && winograd::forward_cost(program, c) < direct::forward_cost(c);
    (fast ? winograd::emit_forward : direct::emit_forward)(program, c);
    return {c.y, [c, &program](const Value& dy) { return emit_backward(program, c, dy); }};
  }

 private:
  kernels::Window window_;
  Shape output_;
  AffineWeights weights_;
};

}  // namespace

LayerPointer make_convolution(const LayerSpec& spec, Layout& layout) {
  return std::make_unique<Convolution>(spec, layout);
}

}  // namespace schuss::net
