// The layers that have no weights and keep every value: activations, dropout and flatten.
#include "schuss/base/random.h"
#include "schuss/kernels/activations.h"
#include "schuss/kernels/arrays.h"
#include "schuss/kernels/columns.h"
#include "schuss/kernels/multiply.h"
#include "schuss/models/net/layers/layer.h"

namespace schuss::net {
namespace {

class ActivationLayer final : public Layer {
 public:
  explicit ActivationLayer(kernels::Activation activation) : activation_(activation) {}

  Traced emit(Program& program, const Value& x) const override {
    const Value y = apply(program, x);
    if (program.can_remake(x)) {
      program.offer_remake(y, [=, this, &program] { return apply(program, program.recall(x)); });
    }
    return {y, [=, this, &program](const Value& dy) {
              const Value saved = program.recall(activation_.needs_input() ? x : y);
              Value dx = program.in_place_of(dy);
              dx.density = dy.density;
              program.per_group({saved, dy, dx}, [=, this](const Group& g) {
                kernels::activation_gradient(activation_, g[saved], g[dy], g[dx],
                                             g.rows * dy.size());
              });
              return dx;
            }};
  }

 private:
  Value apply(Program& program, const Value& x) const {
    const Value y = program.in_place_of(x);
    program.per_group({x, y}, [=, this](const Group& g) {
      kernels::activate(activation_, g[x], g[y], g.rows * x.size());
    });
    return y;
  }

  kernels::Activation activation_;
};

// Zeroes units or whole channels at random, and scales the rest up so that the mean stays.
class Dropout final : public Layer {
 public:
  Dropout(double rate, bool by_channel, std::uint32_t stream)
      : rate_(rate), by_channel_(by_channel), stream_(stream) {}

  Traced emit(Program& program, const Value& x) const override {
    if (!program.training()) return {x};
    const Value mask = program.value(by_channel_ ? Shape{x.shape.channels} : x.shape);
    program.per_group(
        {mask}, [=, this](const Group& g) { draw(g, mask); }, 100 * mask.size());
    return {apply(program, mask, x),
            [=, &program](const Value& dy) { return apply(program, mask, dy); }};
  }

 private:
  void draw(const Group& group, const Value& mask) const {
    const auto threshold = static_cast<std::uint32_t>(rate_ * 0x1p32);
    const float factors[] = {0, static_cast<float>(1 / (1 - rate_))};
    const Batch& batch = group.pass.batch;
    for (std::size_t row = 0; row < group.rows; ++row) {
      Random random(batch.seed, Purpose::kDropout, batch.position_of(group.first + row), stream_);
      for (float& factor : std::span(group[mask] + row * mask.size(), mask.size())) {
        factor = factors[random.bits() >= threshold ? 1 : 0];
      }
    }
  }

  static Value apply(Program& program, const Value& mask, const Value& x) {
    const Value y = program.in_place_of(x);
    program.per_group({mask, x, y}, [=](const Group& g) {
      if (mask.size() == x.size())
        return kernels::multiply_each(g[x], g[mask], g[y], g.rows * x.size());
      for (std::size_t row = 0; row < g.rows; ++row) {
        kernels::scale_columns({x.shape.pixels(), mask.size()}, g[x] + row * x.size(), nullptr,
                               g[mask] + row * mask.size(), nullptr, g[y] + row * x.size());
      }
    });
    return y;
  }

  double rate_;
  bool by_channel_;
  std::uint32_t stream_;
};

// Puts values in PyTorch's order, channel by channel, so that later layers' weights match its own.
class Flatten final : public Layer {
 public:
  Traced emit(Program& program, const Value& x) const override {
    return {transpose(program, x, x.shape.pixels(), {x.size()}), [=, &program](const Value& dy) {
              return transpose(program, dy, x.shape.channels, x.shape);
            }};
  }

 private:
  // Transposes each example, seen as a matrix of `rows` rows.
  static Value transpose(Program& program, const Value& x, std::size_t rows, Shape shape) {
    const std::size_t columns = x.size() / rows;
    if (rows == 1 || columns == 1) return {x.id, shape, x.has_gradient};
    const Value y = program.value(shape, x.has_gradient);
    program.per_group({x, y}, [=](const Group& g) {
      for (std::size_t i = 0; i < g.rows * x.size(); i += x.size()) {
        kernels::transpose(rows, columns, g[x] + i, columns, g[y] + i, rows);
      }
    });
    return y;
  }
};

}  // namespace

LayerPointer make_activation(kernels::Activation activation) {
  return std::make_unique<ActivationLayer>(activation);
}

LayerPointer make_dropout(double rate, bool by_channel, std::uint32_t stream) {
  return std::make_unique<Dropout>(rate, by_channel, stream);
}

LayerPointer make_flatten() { return std::make_unique<Flatten>(); }

}  // namespace schuss::net
