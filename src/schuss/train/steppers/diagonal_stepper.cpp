#include "schuss/train/steppers/diagonal_stepper.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/buffer.h"
#include "schuss/train/steppers/batch_collector.h"

namespace schuss {
namespace {

class DiagonalStepper : public Stepper {
 public:
  DiagonalStepper(Objective& objective, std::span<const float> start, const Plan& plan,
                  ThreadPool& pool)
      : objective_(objective),
        plan_(plan),
        pieces_(objective.layout().pieces()),
        weights_(start),
        pool_(pool),
        collector_(objective, plan_),
        result_(start) {
    auto touched = static_cast<double>(objective.layout().parameters());
    if (const auto* sparse = dynamic_cast<SparseObjective*>(&objective)) {
      touched = sparse->weights_per_example();
      if (!plan.averaging) block_batches_ = sparse_block_batches(*sparse, plan);
    }
    const double rows = 16 * static_cast<double>(objective.layout().parameters()) / touched;
    skip_ = std::clamp<std::uint64_t>(std::llround(rows / static_cast<double>(plan.batch_size)), 1,
                                      plan.updates_per_epoch);
  }

  std::size_t block_batches() const override { return block_batches_; }

  double advance(const Batch& block, std::uint64_t update) override {
    const auto apply = [&](SparseGradient& gradient, float factor) {
      const double rate = plan_.schedule.rate_at(update++);
      descend(gradient, factor, static_cast<float>(rate));
      owed_rate_ += rate;
    };
    double loss = 0;
    for (std::size_t done = 0; done < block.rows.size();) {
      if (update > 0 && update % skip_ == 0) {
        sweep(block.part(done, plan_.batch_size));
        owed_rate_ = 0;
      }
      const std::uint64_t batches = plan_.averaging ? 1 : skip_ - update % skip_;
      const Batch part = block.part(done, batches * plan_.batch_size);
      loss += collector_.run(part, weights_, std::cref(apply));
      if (plan_.averaging) plan_.averaging->take_in(weights_, update - 1, result_, pool_);
      done += part.rows.size();
    }
    return loss / static_cast<double>(block.rows.size());
  }

  std::span<const float> result() override {
    if (!plan_.averaging) {
      std::copy(weights_.begin(), weights_.end(), result_.begin());
      penalise(result_);
    }
    return result_;
  }

  void list_state(State& state) override {
    state.add("weights", weights_);
    if (plan_.averaging) state.add("average", result_);
    state.add_number("owed_gain", owed_rate_);
  }

 protected:
  virtual void descend(SparseGradient& gradient, float factor, float rate) = 0;
  // Applies the penalty that is owed.
  virtual void penalise(std::span<float> weights) const = 0;
  // `next` is the batch that follows.
  virtual void sweep(const Batch& /*next*/) { penalise(weights_); }

  // `own_rate(i, w)` is weight i's multiple of the schedule's rate.
  template <class OwnRate>
  void shrink(std::span<float> weights, const OwnRate& own_rate) const {
    const auto l2 = static_cast<float>(owed_rate_ * plan_.penalty.l2);
    const auto l1 = static_cast<float>(owed_rate_ * plan_.penalty.l1);
    if (l2 == 0 && l1 == 0) return;
    for (const Piece& piece : pieces_) {
      if (!piece.penalised) continue;
      for (std::size_t i = piece.first; i < piece.first + piece.count; ++i) {
        const float rate = own_rate(i, weights[i]);
        const float w = weights[i] * std::max(0.0F, 1 - rate * l2);
        weights[i] = kernels::soft_threshold(w, rate * l1);
      }
    }
  }

  Objective& objective_;
  Plan plan_;
  std::vector<Piece> pieces_;
  std::uint64_t skip_;
  Buffer<float> weights_;

 private:
  ThreadPool& pool_;
  BatchCollector collector_;
  std::size_t block_batches_ = 1;
  Buffer<float> result_;
  double owed_rate_ = 0;  // The sum of the rates since the last sweep.
};

class LazyAdagrad final : public DiagonalStepper {
 public:
  using DiagonalStepper::DiagonalStepper;

  void list_state(State& state) override {
    DiagonalStepper::list_state(state);
    state.add("squares", squares_);
  }

 private:
  static constexpr float kEpsilon = 1e-10F;

  void descend(SparseGradient& gradient, float factor, float rate) override {
    gradient.drain([=, w = weights_.data(), s = squares_.data()](std::size_t i, float sum, bool) {
      const float g = factor * sum;
      s[i] += g * g;
      w[i] -= rate * g / (std::sqrt(s[i]) + kEpsilon);
    });
  }

  // The penalty's own squares join in, or a weight that no example has touched would have no bound
  // on its rate.
  void penalise(std::span<float> weights) const override {
    const auto l2 = static_cast<float>(plan_.penalty.l2);
    const auto l1 = static_cast<float>(plan_.penalty.l1);
    const auto skip = static_cast<float>(skip_);
    shrink(weights, [=, s = squares_.data()](std::size_t i, float w) {
      const float slope = l2 * std::abs(w) + l1;
      return 1 / (std::sqrt(s[i] + skip * slope * slope) + kEpsilon);
    });
  }

  Buffer<float> squares_{weights_.size()};
};

class SgdQn final : public DiagonalStepper {
 public:
  SgdQn(Objective& objective, std::span<const float> start, const Plan& plan, ThreadPool& pool)
      : DiagonalStepper(objective, start, plan, pool) {
    std::fill(rates_.begin(), rates_.end(), 1.0F);
  }

  void list_state(State& state) override {
    DiagonalStepper::list_state(state);
    state.add("gains", rates_);
  }

 private:
  void descend(SparseGradient& gradient, float factor, float rate) override {
    gradient.drain([step = rate * factor, w = weights_.data(), b = rates_.data()](
                       std::size_t i, float sum, bool) { w[i] -= step * b[i] * sum; });
  }

  void penalise(std::span<float> weights) const override {
    shrink(weights, [b = rates_.data()](std::size_t i, float /*w*/) { return b[i]; });
  }

  void sweep(const Batch& next) override {
    std::copy(weights_.begin(), weights_.end(), before_.begin());
    penalise(weights_);
    objective_.add_gradient(before_, next, 1, gradient_before_);
    objective_.add_gradient(weights_, next, 1, gradient_after_);

    const auto l2 = static_cast<float>(plan_.penalty.l2);
    const auto least = static_cast<float>(plan_.schedule.decay / plan_.schedule.rate);
    const auto span = static_cast<float>(static_cast<double>(skip_) * plan_.schedule.rate);
    for (const Piece& piece : pieces_) {
#ifndef __clang__
#pragma GCC ivdep
#endif
      for (std::size_t i = piece.first; i < piece.first + piece.count; ++i) {
        const float rise = gradient_after_[i] - gradient_before_[i];
        const float run = weights_[i] - before_[i];
        // Where the weight stood still, this is 0 if its gradient did too, and else huge.
        const float still = static_cast<float>(run == 0);
        const float secant = (rise + still * (std::abs(rise) - rise)) / (run + still * 1e-30F);
        const float curvature = std::min(std::max(l2 + secant, least), 100 * least);
        rates_[i] /= 1 + span * rates_[i] * curvature;
        gradient_before_[i] = gradient_after_[i] = 0;
      }
    }
  }

  Buffer<float> rates_{weights_.size()};  // B
  Buffer<float> before_{weights_.size()};
  Buffer<float> gradient_before_{weights_.size()};
  Buffer<float> gradient_after_{weights_.size()};
};

}  // namespace

std::unique_ptr<Stepper> make_lazy_adagrad(SparseObjective& objective, std::span<const float> start,
                                           const Plan& plan, ThreadPool& pool) {
  return std::make_unique<LazyAdagrad>(objective, start, plan, pool);
}

std::unique_ptr<Stepper> make_sgd_qn(Objective& objective, std::span<const float> start,
                                     const Plan& plan, ThreadPool& pool) {
  return std::make_unique<SgdQn>(objective, start, plan, pool);
}

}  // namespace schuss
