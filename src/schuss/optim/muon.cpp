#include "schuss/optim/muon.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "schuss/base/buffer.h"
#include "schuss/kernels/arrays.h"
#include "schuss/kernels/multiply.h"
#include "schuss/optim/first_order.h"

namespace schuss {
namespace {

bool is_linear_map(const Tensor& tensor) {
  return tensor.role == Role::kWeight && tensor.shape.size() >= 2 && !tensor.pace.elementwise;
}

float squares(std::span<const float> x) { return kernels::dot(x.data(), x.data(), x.size()); }

// Brings a matrix's singular values near 1 by Newton-Schulz steps, each of which takes a singular
// value s to a s + b s^3 + c s^5.
//
// A step multiplies X by a polynomial F of its Gram matrix A, which then becomes F A F. So the
// steps are taken on those small square matrices, and X is multiplied once, by the product of every
// F.
class Orthogonalizer {
 public:
  explicit Orthogonalizer(const Tensor& tensor)
      : rows_(tensor.shape[tensor.channels_last && tensor.shape.size() == 2 ? 1 : 0]),
        columns_(tensor.size() / rows_),
        side_(std::min(rows_, columns_)),
        x_(tensor.size()),
        result_(tensor.size()),
        gram_(side_ * side_),
        factor_(side_ * side_),
        product_(side_ * side_),
        spare_(side_ * side_) {}

  std::span<float> matrix() { return x_; }

  // A matrix of zeros stays so.
  std::span<const float> run() {
    constexpr int kSteps = 3;
    const float norm = std::sqrt(squares(x_));
    if (norm == 0) return x_;
    kernels::scale(1 / norm, x_.data(), x_.size());
    find_gram();
    find_factor(/*is_first=*/true);
    std::ranges::copy(factor_, product_.begin());
    for (int step = 1; step < kSteps; ++step) {
      multiply_squares(factor_, gram_, spare_);
      multiply_squares(spare_, factor_, gram_);
      find_factor(/*is_first=*/false);
      multiply_squares(factor_, product_, spare_);
      std::swap(product_, spare_);
    }
    const kernels::Rows<const float> x = {x_.data(), columns_};
    const kernels::Rows<const float> product = {product_.data(), side_};
    kernels::multiply({rows_,
                       columns_,
                       side_,
                       is_tall() ? x : product,
                       is_tall() ? product : x,
                       {result_.data(), columns_}});
    return result_;
  }

 private:
  bool is_tall() const { return side_ == columns_; }

  void multiply_squares(const Buffer<float>& a, const Buffer<float>& b, Buffer<float>& c) const {
    kernels::multiply(
        {side_, side_, side_, {a.data(), side_}, {b.data(), side_}, {c.data(), side_}});
  }

  void find_gram() {
    const kernels::Rows<const float> x = {x_.data(), columns_};
    const kernels::Rows<float> gram = {gram_.data(), side_};
    if (is_tall()) {
      kernels::multiply({side_, side_, rows_, {x_.data(), 1}, x, gram, false, nullptr, side_});
    } else {
      kernels::multiply_transposed({side_, side_, columns_, x, x, gram});
    }
  }

  void find_factor(bool is_first) {
    constexpr float kA = 3.4445F;
    constexpr float kB = -4.775F;
    constexpr float kC = 2.0315F;
    multiply_squares(gram_, gram_, factor_);
    // The sum of s^8 bounds the largest s far more tightly than the sum of s^2 did.
    const float s = is_first ? std::pow(squares(factor_), -0.125F) : 1;
    kernels::blend(kB * s * s * s, gram_.data(), kC * s * s * s * s * s, factor_.data(),
                   factor_.size());
    for (std::size_t i = 0; i < side_; ++i) factor_[i * side_ + i] += kA * s;
  }

  std::size_t rows_;  // As they lie in memory.
  std::size_t columns_;
  std::size_t side_;
  Buffer<float> x_;
  Buffer<float> result_;
  Buffer<float> gram_;
  Buffer<float> factor_;
  Buffer<float> product_;
  Buffer<float> spare_;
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
    // Threads finish together if the largest come first.
    std::ranges::stable_sort(matrices_, std::greater(),
                             [](const Matrix& matrix) { return matrix.tensor.size(); });
    for (Piece& piece : others_) {
      // Such a gradient is rounding error, which Adam would scale up to whole steps.
      if (piece.pace.normalised) piece.pace.rate = 0;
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
    // A step's root mean square at a rate of 1: in itself, or beside that of normalised weights.
    constexpr double kStepSize = 0.2;
    constexpr double kRelativeStepSize = 5;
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

    const std::span<const float> direction = matrix.direction.run();
    const double direction_norm = std::sqrt(squares(direction));
    const double kept_norm = tensor.pace.normalised ? std::sqrt(squares({weights, size})) : 0;
    const double step_norm =
        update.gain * tensor.pace.rate *
        (kept_norm > 0 ? kRelativeStepSize * kept_norm : kStepSize * std::sqrt(size));
    kernels::blend(static_cast<float>(direction_norm == 0 ? 0 : -step_norm / direction_norm),
                   direction.data(), tensor.pace.shrink(update.gain, update.weights), weights,
                   size);
    if (kept_norm == 0) return;
    kernels::scale(static_cast<float>(kept_norm / std::sqrt(squares({weights, size}))), weights,
                   size);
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
