#include "schuss/kinetics/fit/ascent.h"

#include "schuss/optim/update_rule.h"

namespace schuss::kinetics {
namespace {

using Floats = Eigen::Map<Eigen::VectorXf>;

class AscentObjective final : public Objective {
 public:
  AscentObjective(Ascent& ascent, Index size, State::Encoded context)
      : ascent_(ascent), size_(size), context_(std::move(context)) {
    layout_.add({"weights", {static_cast<std::size_t>(size)}, Role::kBias});
  }

  const Layout& layout() const override { return layout_; }

  double add_gradient(std::span<const float> weights, const Batch& /*batch*/, float scale,
                      std::span<float> target) override {
    const VectorXd at = Eigen::Map<const Eigen::VectorXf>(weights.data(), size_).cast<double>();
    Floats(target.data(), size_) -= scale * ascent_.score_at(at).cast<float>();
    return 0;
  }

  bool converged(std::span<const float> /*weights*/) override { return ascent_.is_done(); }

  void list_state(State& state) override {
    state.add_encoded(Archive::part("ascent", ascent_));
    state.add_encoded(context_);
  }

 private:
  Ascent& ascent_;
  Index size_;
  State::Encoded context_;
  Layout layout_;
};

class AscentRule final : public UpdateRule {
 public:
  AscentRule(Ascent& ascent, Index size) : ascent_(ascent), size_(size) {}

  void apply(const Update& update) override {
    Floats gradient(update.gradient.data(), size_);
    Floats(update.weights.data(), size_) +=
        ascent_.step_for(-gradient.cast<double>()).cast<float>();
    gradient.setZero();
  }

 private:
  Ascent& ascent_;
  Index size_;
};

}  // namespace

bool descend(Objective& objective, const TrainerOptions& options, VectorXd& weights,
             ThreadPool& pool, const Observers& observers, const Checkpoints& checkpoints) {
  Buffer<float> buffer(objective.layout().size());
  Floats floats(buffer.data(), weights.size());
  floats = weights.cast<float>();
  const StopReason reason = minimize(objective, buffer, all_rows(*options.batch_size), options,
                                     pool, observers, checkpoints)
                                .stop_reason;
  if (reason == StopReason::kDiverged) {
    throw Error("the fit diverged, since a rate became infinite; check the rates' formulas");
  }
  weights = floats.cast<double>();
  return reason != StopReason::kInterrupted;
}

bool Ascent::run(VectorXd& weights, ThreadPool& pool,
                 const std::function<bool(const std::string&)>& on_progress,
                 const Checkpoints& checkpoints, State::Encoded context) {
  const Index size = weights.size();
  AscentObjective objective(*this, size, std::move(context));
  const TrainerOptions options = {
      .lr = 1, .batch_size = 1, .epochs = 500, .rule = [&](const Layout& /*layout*/) {
        return std::make_unique<AscentRule>(*this, size);
      }};
  const auto report = [&](const Progress& /*progress*/) {
    return !on_progress || on_progress(progress());
  };
  return descend(objective, options, weights, pool, {.on_progress = report}, checkpoints);
}

}  // namespace schuss::kinetics
