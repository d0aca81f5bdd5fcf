#include "schuss/optim/second_order.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "schuss/base/buffer.h"
#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/kernels/feature_rows.h"

namespace schuss {
namespace {

using Eigen::VectorXd;
using kernels::soft_threshold;

// The objective fills the upper triangle by rows, which is the lower one of Eigen's columns.
Eigen::Map<Eigen::MatrixXd> as_square(Buffer<double>& values, Eigen::Index size) {
  return {values.data(), size, size};
}

// Either rule where H is diagonal. Newton's is the case of no memory and no damping.
class DiagonalCurvature final : public UpdateRule {
 public:
  DiagonalCurvature(std::size_t size, double rate, double damping, double memory)
      : sum_(size), rate_(rate), damping_(damping), memory_(memory) {}

  void apply(const Update& update) override {
    update.objective.add_curvature(update.weights, update.batch, sum_);
    batches_ = memory_ * batches_ + 1;
    update.for_each_piece([&](std::size_t index) {
      const Piece& piece = update.pieces[index];
      const double l2 = piece.penalised ? update.penalty.l2 : 0;
      const double l1 = piece.penalised ? update.penalty.l1 : 0;
      const double base = damping_ + batches_ * l2 + 1e-30;
      const double share = update.gain / rate_;
      const double memory = memory_;
      for (std::size_t i = piece.first; i < piece.first + piece.count; ++i) {
        const double step = share / (base + sum_[i]);
        const double w = update.weights[i] - step * (update.gradient[i] + l2 * update.weights[i]);
        update.weights[i] = static_cast<float>(soft_threshold(w, step * l1));
        update.gradient[i] = 0;
        sum_[i] *= memory;
      }
    });
  }

  void list_state(State& state) override {
    state.add("curvature", sum_);
    state.add_number("curvature_batches", batches_);
  }

 private:
  Buffer<double> sum_;
  double batches_ = 0;  // How many the sum holds.
  double rate_;
  double damping_;
  double memory_;
};

// What the two rules with a full matrix share.
class FullCurvature : public UpdateRule {
 protected:
  explicit FullCurvature(const Layout& layout)
      : size_(static_cast<Eigen::Index>(layout.size())),
        sum_(layout.size() * layout.size()),
        factor_(sum_.size()),
        penalised_(VectorXd::Zero(size_)),
        step_(size_) {
    for (const Piece& piece : layout.pieces()) {
      penalised_.segment(piece.first, piece.count).setConstant(piece.penalised ? 1 : 0);
    }
  }

  // Moves the gradient, with L2's part, into step_.
  void take_gradient(const Update& update) {
    for (Eigen::Index i = 0; i < size_; ++i) {
      step_[i] = std::exchange(update.gradient[i], 0.0F) +
                 update.penalty.l2 * penalised_[i] * update.weights[i];
    }
  }

  // Puts the sum into factor_, with more on its diagonal. Categories that add up to the bias make
  // the sum singular, so it always gets a ridge, which is about the gradient's rounding error.
  void copy_damped(double damping, double l2) {
    std::copy(sum_.begin(), sum_.end(), factor_.begin());
    auto diagonal = as_square(factor_, size_).diagonal().array();
    diagonal = diagonal * (1 + 1e-6) + l2 * penalised_.array() + (damping + 1e-20);
  }

  void factorise() {
    auto matrix = as_square(factor_, size_);
    const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> in_place(matrix);
  }

  // step_ = (L L')^-1 step_, by columns of L both ways.
  void solve() {
    const auto lower = as_square(factor_, size_);
    for (Eigen::Index i = 0; i < size_; ++i) {
      step_[i] /= lower(i, i);
      step_.tail(size_ - i - 1) -= step_[i] * lower.col(i).tail(size_ - i - 1);
    }
    for (Eigen::Index i = size_ - 1; i >= 0; --i) {
      step_[i] -= lower.col(i).tail(size_ - i - 1).dot(step_.tail(size_ - i - 1));
      step_[i] /= lower(i, i);
    }
  }

  Eigen::Index size_;
  Buffer<double> sum_;
  Buffer<double> factor_;
  VectorXd penalised_;  // 1 or 0.
  VectorXd step_;
};

class Newton final : public FullCurvature {
 public:
  explicit Newton(const Layout& layout) : FullCurvature(layout), trial_(layout.size()) {}

  void apply(const Update& update) override {
    std::fill(sum_.begin(), sum_.end(), 0.0);
    update.objective.add_curvature(update.weights, update.batch, sum_);
    take_gradient(update);
    copy_damped(0, update.penalty.l2);
    if (update.penalty.l1 > 0) {
      solve_with_l1(update);
    } else {
      factorise();
      solve();
    }
    search_line(update);
  }

 private:
  // Coordinate descent on the quadratic model plus L1.
  void solve_with_l1(const Update& update) {
    constexpr int kMostSweeps = 200;
    auto matrix = as_square(factor_, size_);
    for (Eigen::Index i = 0; i < size_; ++i) {
      for (Eigen::Index j = 0; j < i; ++j) matrix(j, i) = matrix(i, j);
    }
    VectorXd slope = step_;
    step_.setZero();
    double first_progress = 0;
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      double progress = 0;
      for (Eigen::Index i = 0; i < size_; ++i) {
        const double h = matrix(i, i);
        const double w = update.weights[i] - step_[i];
        const double next = soft_threshold(w - slope[i] / h, penalised_[i] * update.penalty.l1 / h);
        if (next == w) continue;
        step_[i] = update.weights[i] - next;
        slope += (next - w) * matrix.col(i);
        progress += h * (next - w) * (next - w);
      }
      if (sweep == 0) first_progress = progress;
      if (progress <= 1e-10 * first_progress) break;
    }
  }

  void search_line(const Update& update) {
    constexpr int kMostHalvings = 30;
    const auto value = [&](std::span<const float> weights) {
      return update.objective.loss(weights, update.batch) +
             update.penalty.value(update.objective.layout(), weights);
    };
    const double now = value(update.weights);
    const double bar = now + 1e-7 * std::abs(now);  // Closer than that is rounding.
    for (int halvings = 0; halvings < kMostHalvings; ++halvings) {
      const double length = std::ldexp(update.gain, -halvings);
      for (Eigen::Index i = 0; i < size_; ++i) {
        trial_[i] = static_cast<float>(update.weights[i] - length * step_[i]);
      }
      if (value(trial_) <= bar) {
        std::copy(trial_.begin(), trial_.end(), update.weights.begin());
        return;
      }
    }
  }

  Buffer<float> trial_;
};

class SecondOrderSgd final : public FullCurvature {
 public:
  SecondOrderSgd(const Layout& layout, double rate, double memory)
      : FullCurvature(layout), rate_(rate), memory_(memory) {}

  void apply(const Update& update) override {
    if (update.penalty.l1 > 0) {
      throw UsageError("--optimizer second-order takes --l1 only with --batch-size full");
    }
    if (memory_ < 1) as_square(sum_, size_) *= memory_;
    batches_ = memory_ * batches_ + 1;
    update.objective.add_curvature(update.weights, update.batch, sum_);
    // Factorising costs as much as size / 6 solves. Doing it whenever the sum has grown by an
    // eighth keeps the step within an eighth of its due. Without memory, each sum is wholly new.
    if (update.index >= next_factoring_ || memory_ == 0) {
      copy_damped(1 / rate_, batches_ * update.penalty.l2);
      factorise();
      const std::size_t least = size_ / 8 / update.batch.rows.size();
      const double wait = std::fmin(std::fmax(batches_ / 8, least), 0x1p62);
      next_factoring_ = update.index + 1 + static_cast<std::uint64_t>(wait);
    }
    take_gradient(update);
    solve();
    for (Eigen::Index i = 0; i < size_; ++i) {
      update.weights[i] -= static_cast<float>(update.gain / rate_ * step_[i]);
    }
  }

  void list_state(State& state) override {
    state.add("curvature", sum_);
    state.add("curvature_factor", factor_);
    state.add_number("curvature_batches", batches_);
    state.add_number("next_factoring", next_factoring_);
  }

 private:
  double rate_;
  double memory_;
  double batches_ = 0;
  std::uint64_t next_factoring_ = 0;
};

bool has_diagonal_curvature(const Objective& objective) {
  if (objective.curvature() == Curvature::kNone) {
    throw Error(
        "--optimizer second-order needs second derivatives, which this model does not have; "
        "--optimizer sgd-qn estimates them from gradients");
  }
  if (objective.curvature() == Curvature::kDiagonal) return true;
  if (objective.layout().parameters() > limits::kCurvatureParameters) {
    throw Error(
        "--optimizer second-order keeps a full matrix, for a limit of {} parameters, and this "
        "model has {}; --optimizer sgd-qn keeps a diagonal one, and has no limit",
        with_commas(limits::kCurvatureParameters), with_commas(objective.layout().parameters()));
  }
  return false;
}

}  // namespace

std::unique_ptr<UpdateRule> make_newton(const Objective& objective) {
  if (!has_diagonal_curvature(objective)) return std::make_unique<Newton>(objective.layout());
  return std::make_unique<DiagonalCurvature>(objective.layout().size(), 1, 0, 0);
}

std::unique_ptr<UpdateRule> make_second_order_sgd(const Objective& objective, double rate,
                                                  double memory) {
  if (!has_diagonal_curvature(objective)) {
    return std::make_unique<SecondOrderSgd>(objective.layout(), rate, memory);
  }
  return std::make_unique<DiagonalCurvature>(objective.layout().size(), rate, 1 / rate, memory);
}

}  // namespace schuss
