#include "schuss/models/net/layers/convolution.h"

#include <algorithm>
#include <limits>

namespace schuss::net {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

// The costs of one direction.
struct Costs {
  double direct;
  double winograd;

  double least() const { return std::min(direct, winograd); }
  bool favour_winograd() const { return winograd < direct; }
};

Costs forward_costs(const Program& program, const Convolving& c) {
  return {direct::forward_cost(program, c),
          winograd::applies(c.window) ? winograd::forward_cost(program, c) : kNever};
}

Costs backward_costs(const Program& program, const Convolving& c, const Value& dy) {
  return {direct::backward_cost(c, dy),
          winograd::applies(c.window) ? winograd::backward_cost(program, c) : kNever};
}

// With each direction, and any pooling, as a step of its own.
double separate_cost(const Program& program, const Convolving& c, bool pools) {
  const double pooling =
      pools ? 2 * static_cast<double>(c.y.shape.pixels()) * vectors_for(c.weights.outputs) : 0;
  const double forward = forward_costs(program, c).least() + pooling;
  if (!program.training()) return forward;
  return forward + backward_costs(program, c, {.density = pools ? 0.25 : 1}).least() + pooling;
}

Traced emit_separately(Program& program, Convolving c, const Layer* pooling) {
  c.y = program.value(c.y.shape);
  (forward_costs(program, c).favour_winograd() ? winograd::emit_forward : direct::emit_forward)(
      program, c);
  const Traced last =
      pooling != nullptr ? pooling->emit(program, c.y) : Traced{c.y, std::identity()};
  return {last.y, [c, last, &program](const Value& gradient) mutable {
            const Value dy = last.backward(gradient);
            c.x = program.recall(c.x);
            const bool fast = backward_costs(program, c, dy).favour_winograd();
            return (fast ? winograd::emit_backward : direct::emit_backward)(program, c, dy);
          }};
}

class Convolution final : public Layer {
 public:
  Convolution(const LayerSpec& spec, Layout& layout, LayerPointer pooling)
      : window_(window_of(spec)),
        output_(spec.output),
        weights_(spec.name, {spec.outputs, spec.input.channels, spec.size, spec.size}, true,
                 layout),
        pooling_(std::move(pooling)) {}

  void initialize(std::span<float> weights, std::uint64_t seed) const override {
    weights_.initialize(weights, seed);
  }

  Traced emit(Program& program, const Value& x) const override {
    const Convolving c = {window_, weights_, x, {.shape = output_}};
    const bool pools = pooling_ != nullptr;
    const double in_lanes = narrow::applies(c) ? narrow::cost(program, c, pools) : kNever;
    const double joined = pools && pooled::applies(c) ? pooled::cost(program, c) : kNever;
    const double separate = separate_cost(program, c, pools);
    if (in_lanes < std::min(joined, separate)) return narrow::emit(program, c, pools);
    if (joined < separate) return pooled::emit(program, c);
    return emit_separately(program, c, pooling_.get());
  }

 private:
  kernels::Window window_;
  Shape output_;
  AffineWeights weights_;
  LayerPointer pooling_;
};

}  // namespace

LayerPointer make_convolution(const LayerSpec& spec, Layout& layout, LayerPointer pooling) {
  return std::make_unique<Convolution>(spec, layout, std::move(pooling));
}

}  // namespace schuss::net
