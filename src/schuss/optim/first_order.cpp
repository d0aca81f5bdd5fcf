#include "schuss/optim/first_order.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/buffer.h"
#include "schuss/kernels/update.h"

namespace schuss {
namespace {

// Adds the gradient of L2 for a piece that has Penalty::scales.
void add_scaled_l2(const Update& update, const Piece& piece) {
  const auto l2 = static_cast<float>(update.penalty.l2);
  const auto most = static_cast<float>(1 / update.gain);
  const float* scales = &update.penalty.scales[piece.first];
  const float* weights = &update.weights[piece.first];
  float* gradient = &update.gradient[piece.first];
  for (std::size_t i = 0; i < piece.count; ++i) {
    const float own = l2 * scales[i] * scales[i];
    gradient[i] += (own < most ? own : most) * weights[i];
  }
}

// Calls `kernel(operands, index)` on each piece. It leaves out L1 where the penalty has scales.
template <class Kernel>
void descend(const Update& update, const Kernel& kernel) {
  // At rate * l2 = 1 the penalty takes a weight to zero. More would flip its sign.
  const auto l2 = static_cast<float>(std::min(update.penalty.l2, 1 / update.gain));
  const auto l1 = static_cast<float>(update.penalty.l1);
  update.for_each_piece([&](std::size_t index) {
    const Piece& piece = update.pieces[index];
    const bool scaled = piece.first < update.penalty.scales.size();
    if (scaled) add_scaled_l2(update, piece);
    const bool even = piece.penalised && !scaled;
    kernel(kernels::UpdateOperands{&update.weights[piece.first], &update.gradient[piece.first],
                                   piece.count, static_cast<float>(update.gain), even ? l2 : 0,
                                   even ? l1 : 0},
           index);
  });
}

class Sgd final : public UpdateRule {
 public:
  void apply(const Update& update) override {
    descend(update, [](const auto& step, std::size_t /*index*/) { kernels::sgd_update(step); });
  }
  bool is_plain() const override { return true; }
};

class SgdWithCumulativeL1 final : public UpdateRule {
 public:
  explicit SgdWithCumulativeL1(std::size_t size) : taken_(size) {}

  void apply(const Update& update) override {
    Sgd().apply(update);
    const double pull = pull_ += update.gain * update.penalty.l1;
    const std::span<const float> scales = update.penalty.scales;
    for (std::size_t i = 0; i < scales.size(); ++i) {
      const double due = pull * scales[i];
      const double unpulled = update.weights[i] + taken_[i];
      taken_[i] = std::min(std::max(unpulled, -due), due);
      update.weights[i] = static_cast<float>(unpulled - taken_[i]);
    }
  }

  void list_state(State& state) override {
    state.add("taken", taken_);
    state.add_number("pull", pull_);
  }

 private:
  Buffer<double> taken_;  // From each weight so far, with its sign.
  double pull_ = 0;       // What L1 could have taken from a weight of scale 1.
};

class Momentum final : public UpdateRule {
 public:
  Momentum(std::size_t size, float momentum, bool nesterov)
      : velocity_(size), momentum_(momentum), nesterov_(nesterov) {}

  void apply(const Update& update) override {
    descend(update, [&](const auto& step, std::size_t index) {
      kernels::momentum_update(step, &velocity_[update.pieces[index].first], momentum_, nesterov_);
    });
  }
  void list_state(State& state) override { state.add("velocity", velocity_); }

 private:
  Buffer<float> velocity_;
  float momentum_;
  bool nesterov_;
};

class Adagrad final : public UpdateRule {
 public:
  explicit Adagrad(std::size_t size) : squares_(size) {}

  void apply(const Update& update) override {
    descend(update, [&](const auto& step, std::size_t index) {
      kernels::adagrad_update(step, &squares_[update.pieces[index].first], 1e-10F);
    });
  }
  void list_state(State& state) override { state.add("squares", squares_); }

 private:
  Buffer<float> squares_;
};

class Adam final : public UpdateRule {
 public:
  Adam(std::size_t size, double beta1, double beta2, bool decoupled)
      : mean_(size), square_(size), beta1_(beta1), beta2_(beta2), decoupled_(decoupled) {}

  void apply(const Update& update) override {
    const auto t = static_cast<double>(update.index + 1);
    const kernels::AdamStep shared = {
        .beta1 = static_cast<float>(beta1_),
        .beta2 = static_cast<float>(beta2_),
        .epsilon = 1e-8F,
        .mean_correction = static_cast<float>(1 / (1 - std::pow(beta1_, t))),
        .square_correction = static_cast<float>(1 / (1 - std::pow(beta2_, t))),
        .shrink = 1};
    shrinks_.clear();  // They may depend on weights that are about to change.
    for (const Piece& piece : update.pieces)
      shrinks_.push_back(piece.pace.shrink(update.gain, update.weights));
    descend(update, [&](kernels::UpdateOperands step, std::size_t index) {
      const Piece& piece = update.pieces[index];
      kernels::AdamStep adam = shared;
      adam.shrink = shrinks_[index];
      if (decoupled_) adam.shrink *= 1 - step.learning_rate * std::exchange(step.l2, 0.0F);
      step.learning_rate *= piece.pace.rate;
      kernels::adam_update(step, &mean_[piece.first], &square_[piece.first], adam);
    });
  }

  void list_state(State& state) override {
    state.add("mean", mean_);
    state.add("square", square_);
  }

 private:
  Buffer<float> mean_;
  Buffer<float> square_;
  double beta1_;
  double beta2_;
  bool decoupled_;
  std::vector<float> shrinks_;
};

}  // namespace

std::unique_ptr<UpdateRule> make_sgd(std::size_t size, double momentum, bool nesterov) {
  if (momentum == 0) return std::make_unique<Sgd>();
  return std::make_unique<Momentum>(size, momentum, nesterov);
}

std::unique_ptr<UpdateRule> make_sgd_with_cumulative_l1(std::size_t size) {
  return std::make_unique<SgdWithCumulativeL1>(size);
}

std::unique_ptr<UpdateRule> make_adagrad(std::size_t size) {
  return std::make_unique<Adagrad>(size);
}

std::unique_ptr<UpdateRule> make_adam(std::size_t size, double beta1, double beta2,
                                      bool decoupled) {
  return std::make_unique<Adam>(size, beta1, beta2, decoupled);
}

}  // namespace schuss
