#include "schuss/sklearn/method.h"

#include "schuss/optim/sparse_objective.h"

namespace schuss::estimator {

template <class Base>
class Relay::Outer : public Base {
 public:
  explicit Outer(const Relay& relay) : relay_(relay) {}

  const Layout& layout() const override { return inner().layout(); }

  double add_gradient(std::span<const float> weights, const Batch& batch, float scale,
                      std::span<float> target) override {
    const double value = inner().add_gradient(weights, batch, scale, target);
    if (relay_.uneven_) {
      relay_.uneven_->add_gradient(weights, static_cast<float>(scale * relay_.penalty_factor_),
                                   target);
    }
    return value;
  }

  double loss(std::span<const float> weights, const Batch& batch) override {
    const double penalty = relay_.uneven_ ? relay_.uneven_->value(weights) : 0;
    return inner().loss(weights, batch) + relay_.penalty_factor_ * penalty;
  }

  Curvature curvature() const override { return inner().curvature(); }
  void add_curvature(std::span<const float> weights, const Batch& batch,
                     std::span<double> target) override {
    inner().add_curvature(weights, batch, target);
  }
  void finish_step(std::span<float> weights) override { inner().finish_step(weights); }
  double loss_ceiling(double first_loss) const override { return inner().loss_ceiling(first_loss); }

 protected:
  Objective& inner() const { return *relay_.inner_; }

 private:
  const Relay& relay_;
};

class Relay::SparseOuter final : public Outer<SparseObjective> {
 public:
  using Outer::Outer;

  double visit(const Batch& rows, Sink& sink) override { return sparse().visit(rows, sink); }
  double weights_per_example() const override { return sparse().weights_per_example(); }

 private:
  SparseObjective& sparse() const { return static_cast<SparseObjective&>(inner()); }
};

Relay::Relay(std::unique_ptr<Objective> inner, std::shared_ptr<const UnevenPenalty> uneven)
    : inner_(std::move(inner)), uneven_(std::move(uneven)) {
  if (!uneven_ && dynamic_cast<SparseObjective*>(inner_.get()) != nullptr) {
    outer_ = std::make_unique<SparseOuter>(*this);
  } else {
    outer_ = std::make_unique<Outer<Objective>>(*this);
  }
}

void Relay::exchange(std::unique_ptr<Objective> inner, double penalty_factor) {
  inner_ = std::move(inner);
  penalty_factor_ = penalty_factor;
}

}  // namespace schuss::estimator
