// y = gamma * u + beta, where u = (x - mean) / sqrt(variance + epsilon) over all the values of one
// example (Ba, Kiros and Hinton 2016). Each value has a gamma and a beta of its own.
//
// No example depends on another, so training and scoring take the same forward steps.
#include <algorithm>
#include <array>
#include <cmath>

#include "schuss/kernels/arrays.h"
#include "schuss/kernels/columns.h"
#include "schuss/models/net/layers/layer.h"

namespace schuss::net {
namespace {

class LayerNorm final : public Layer {
 public:
  LayerNorm(const LayerSpec& spec, Layout& layout) : size_(spec.input.size()) {
    const auto add = [&](const char* name) {
      const Shape& in = spec.input;
      if (spec.flat_input) return layout.add({spec.name + name, {size_}, Role::kBias});
      return layout.add({.name = spec.name + name,
                         .shape = {in.channels, in.height, in.width},
                         .role = Role::kBias,
                         .channels_last = true});
    };
    gamma_ = add(".weight");
    beta_ = add(".bias");
    ones_.fill(1);
  }

  void initialize(std::span<float> weights, std::uint64_t /*seed*/) const override {
    std::fill_n(&weights[gamma_], size_, 1.0F);
  }

  Traced emit(Program& program, const Value& x) const override {
    const Value u = program.in_place_of(x);
    const Value factors = program.value({1});  // 1 / sqrt(variance + epsilon)
    program.per_group(
        {x, u, factors},
        [=, this](const Group& g) {
          for (std::size_t row = 0; row < g.rows; ++row) {
            g[factors][row] = standardise(g[x] + row * size_, g[u] + row * size_);
          }
        },
        5 * size_);
    const auto rescale = [=, this, &program] {
      Value y = program.in_place_of(u);
      y.has_gradient = true;
      program.per_group({u, y}, [=, this](const Group& g) {
        kernels::scale_columns({g.rows, size_}, g[u], nullptr, g.pass.weights + gamma_,
                               g.pass.weights + beta_, g[y]);
      });
      return y;
    };
    const Value y = rescale();
    program.offer_remake(y, rescale);
    return {y, [=, this, &program](const Value& dy) {
              // This reads gamma, so it comes before gamma's gradient is added.
              const Value dx = x.has_gradient ? input_gradient(program, u, factors, dy) : Value();
              add_weight_gradients(program, u, dy);
              return dx;
            }};
  }

 private:
  // Runs of this many values are summed as floats, and the runs as doubles, so a large image loses
  // no precision.
  static constexpr std::size_t kRun = 2048;

  // The mean of a * b over one example, or of a alone if b is null.
  double mean_of(const float* a, const float* b = nullptr) const {
    double sum = 0;
    for (std::size_t i = 0; i < size_; i += kRun) {
      sum += kernels::dot(a + i, b != nullptr ? b + i : ones_.data(), std::min(kRun, size_ - i));
    }
    return sum / static_cast<double>(size_);
  }

  // Writes one example's u, which may be x, and returns its factor. Values far from 0 have a mean
  // whose rounding is large beside their spread, so a second pass corrects it.
  float standardise(const float* x, float* u) const {
    kernels::scale_values(x, size_, static_cast<float>(mean_of(x)), 1, u);
    const double left_over = mean_of(u);
    const double variance = std::max(mean_of(u, u) - left_over * left_over, 0.0);
    const auto factor = static_cast<float>(1 / std::sqrt(variance + kNormEpsilon));
    kernels::scale_values(u, size_, static_cast<float>(left_over), factor, u);
    return factor;
  }

  // With du = gamma * dy: dx = factor * (du - mean of du - u * mean of (du * u)).
  Value input_gradient(Program& program, const Value& u, const Value& factors,
                       const Value& dy) const {
    const Value dx = program.value(u.shape);
    program.per_group(
        {u, factors, dy, dx},
        [=, this](const Group& g) {
          kernels::scale_columns({g.rows, size_}, g[dy], nullptr, g.pass.weights + gamma_, nullptr,
                                 g[dx]);
          for (std::size_t row = 0; row < g.rows; ++row) {
            float* du = g[dx] + row * size_;
            const float* own_u = g[u] + row * size_;
            const float factor = g[factors][row];
            const auto along_u = static_cast<float>(mean_of(du, own_u));
            kernels::scale_values(du, size_, static_cast<float>(mean_of(du)), factor, du);
            kernels::add_scaled(-factor * along_u, own_u, du, size_);
          }
        },
        5 * size_);
    return dx;
  }

  void add_weight_gradients(Program& program, const Value& u, const Value& dy) const {
    const GradientSlot gamma = program.gradient_slot(gamma_, size_);
    const GradientSlot beta = program.gradient_slot(beta_, size_);
    const Value products = program.in_place_of(dy);
    program.per_group({u, dy, products}, [=, this](const Group& g) {
      kernels::add_column_sums({g.rows, size_}, g[dy], size_, g.gradient(beta));
      kernels::multiply_each(g[dy], g[u], g[products], g.rows * size_);
      kernels::add_column_sums({g.rows, size_}, g[products], size_, g.gradient(gamma));
    });
  }

  std::size_t size_;
  std::size_t gamma_ = 0;
  std::size_t beta_ = 0;
  std::array<float, kRun> ones_{};
};

}  // namespace

LayerPointer make_layer_norm(const LayerSpec& spec, Layout& layout) {
  return std::make_unique<LayerNorm>(spec, layout);
}

}  // namespace schuss::net
