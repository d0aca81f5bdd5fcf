#include "schuss/optim/muon.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/buffer.h"
#include "schuss/kernels/arrays.h"
#include "schuss/kernels/multiply.h"
#include "schuss/optim/first_order.h"

namespace schuss {
namespace {

bool is_linear_map(const Tensor& tensor) {
  return tensor.role == Role::kWeight && tensor.shape.size() >= 2 && !tensor.pace.elementwise;
}

// Brings a matrix's singular values near 1 by Newton-Schulz steps, each of which takes a singular
// value s to a s + b s^3 + c s^5.
class Orthogonalizer {
 public:
  explicit Orthogonalizer(const Tensor& tensor)
      : rows_(tensor.shape[tensor.channels_last && tensor.shape.size() == 2 ? 1 : 0]),
        columns_(tensor.size() / rows_),
        side_(std::min(rows_, columns_)),
        x_(tensor.size()),
        next_(tensor.size()),
        gram_(side_ * side_),
        factor_(side_ * side_) {}

  std::span<float> matrix() { return x_; }

  // Returns the root mean square of the result, which is 0 for a matrix of zeros.
  float run() {
    constexpr int kSteps = 3;
    const float norm = std::sqrt(squares(x_));
    if (norm == 0) return 0;
    kernels::blend(1 / norm, x_.data(), 0, x_.data(), x_.size());
    for (int step = 0; step < kSteps; ++step) take_step(step == 0);
    return std::sqrt(squares(x_) / static_cast<float>(x_.size()));
  }

 private:
  static float squares(std::span<const float> x) {
    return kernels::dot(x.data(), x.data(), x.size());
  }

  void take_step(bool is_first) {
    constexpr float kA = 3.4445F;
    constexpr float kB = -4.775F;
    constexpr float kC = 2.0315F;
    const bool tall = side_ == columns_;
    const kernels::Rows<const float> x = {x_.data(), columns_};
    const kernels::Rows<const float> gram = {gram_.data(), side_};
    const kernels::Rows<const float> factor = {factor_.data(), side_};
    if (tall) {
      kernels::multiply(
          {side_, side_, rows_, {x_.data(), 1}, x, {gram_.data(), side_}, false, nullptr, side_});
    } else {
      kernels::multiply_transposed({side_, side_, columns_, x, x, {gram_.data(), side_}});
    }
    kernels::multiply({side_, side_, side_, gram, gram, {factor_.data(), side_}});
    // The sum of s^8 bounds the largest s far more tightly than the sum of s^2 did.
    const float s = is_first ? std::pow(squares(factor_), -0.125F) : 1;
    kernels::blend(kB * s * s * s, gram_.data(), kC * s * s * s * s * s, factor_.data(),
                   factor_.size());
    for (std::size_t i = 0; i < side_; ++i) factor_[i * side_ + i] += kA * s;
    kernels::multiply(
        {rows_, columns_, side_, tall ? x : factor, tall ? factor : x, {next_.data(), columns_}});
    std::swap(x_, next_);
  }

  std::size_t rows_;  // As they lie in memory.
  std::size_t columns_;
  std::size_t side_;
  Buffer<float> x_;
  Buffer<float> next_;
  Buffer<float> gram_;
  Buffer<float> factor_;
};

class Muon final : public UpdateRule {
 public:
  Muon(const Layout& layout, double momentum, double beta2)
      : adam_(make_adam(layout.size(), momentum, beta2, false)),
        others_(layout.pieces()),
        momentum_(static_cast<float>(momentum)) {
    for (const Tensor& tensor : layout.tensors()) {
      if (!is_linear_map(tensor)) continue;
      matrices_.push_back({tensor, Buffer<float>(tensor.size()), Orthogonalizer(tensor)});
      std::erase_if(others_, [&](const Piece& piece) {
        return piece.first >= tensor.offset && piece.first < tensor.offset + tensor.size();
      });
    }
  }

  void apply(const Update& update) override {
    update.pool.run(matrices_.size(),
                    [&](std::size_t i, int /*thread*/) { step(matrices_[i], update); });
    Update rest = update;
    rest.pieces = others_;
    adam_->apply(rest);
  }

  void list_state(State& state) override {
    adam_->list_state(state);
    for (Matrix& matrix : matrices_) state.add("velocity." + matrix.tensor.name, matrix.velocity);
  }

 private:
  struct Matrix {
    Tensor tensor;
    Buffer<float> velocity;
    Orthogonalizer direction;
  };

  void step(Matrix& matrix, const Update& update) const {
    constexpr double kStepSize = 0.2;
    const Tensor& tensor = matrix.tensor;
    const std::size_t size = tensor.size();
    float* const weights = &update.weights[tensor.offset];
    float* const gradient = &update.gradient[tensor.offset];
    if (const Penalty& penalty = update.penalty; penalty.l2 > 0 || penalty.l1 > 0) {
      for (std::size_t i = 0; i < size; ++i)
        gradient[i] = static_cast<float>(penalty.slope(tensor.offset + i, weights[i], gradient[i]));
    }
    kernels::blend(1, gradient, momentum_, matrix.velocity.data(), size);
    std::ranges::copy(matrix.velocity, matrix.direction.matrix().begin());
    kernels::blend(1, gradient, momentum_, matrix.direction.matrix().data(), size);
    std::fill_n(gradient, size, 0.0F);

    const float spread = matrix.direction.run();
    const double length = spread == 0 ? 0 : kStepSize * update.gain * tensor.pace.rate / spread;
    kernels::blend(static_cast<float>(-length), matrix.direction.matrix().data(),
                   tensor.pace.shrink(update.gain, update.weights), weights, size);
  }

  std::unique_ptr<UpdateRule> adam_;
  std::vector<Piece> others_;
  std::vector<Matrix> matrices_;
  float momentum_;
};

}  // namespace

std::unique_ptr<UpdateRule> make_muon(const Layout& layout, double momentum, double beta2) {
  return std::make_unique<Muon>(layout, momentum, beta2);
}

}  // namespace schuss
