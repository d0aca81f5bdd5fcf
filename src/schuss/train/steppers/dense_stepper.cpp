#include "schuss/train/steppers/dense_stepper.h"

#include <cmath>
#include <numeric>

#include "schuss/base/buffer.h"
#include "schuss/kernels/arrays.h"

namespace schuss {
namespace {

class DenseStepper final : public Stepper {
 public:
  DenseStepper(Objective& objective, std::span<const float> start, std::unique_ptr<UpdateRule> rule,
               const Plan& plan, ThreadPool& pool)
      : objective_(objective),
        rule_(std::move(rule)),
        plan_(plan),
        pool_(pool),
        pieces_(objective.layout().pieces()),
        piece_squares_(pieces_.size()),
        weights_(start),
        gradient_(start.size()),
        average_(plan.averaging ? Buffer<float>(start) : Buffer<float>()),
        textbook_(rule_->is_plain() && !plan.clip && plan.penalty.l2 == 0 && plan.penalty.l1 == 0 &&
                  plan.bias_rate == 1) {}

  double advance(const Batch& batch, std::uint64_t update) override {
    const double rate = plan_.schedule.rate_at(update);
    double loss = 0;
    if (textbook_ && in_place_ != nullptr && in_place_->can_update_in_place(batch.rows.size())) {
      loss = objective_.add_gradient(weights_, batch, static_cast<float>(-rate), weights_);
    } else {
      loss = objective_.add_gradient(weights_, batch, 1, gradient_);
      const Update step = {weights_, gradient_, rate,       update, plan_.penalty,
                           pieces_,  pool_,     objective_, batch};
      if (plan_.clip) clip_gradient(step);
      if (plan_.bias_rate != 1) slow_biases();
      rule_->apply(step);
    }
    if (in_place_ != nullptr) in_place_->finish_step(weights_);
    if (plan_.averaging) plan_.averaging->take_in(weights_, update, average_, pool_);
    return loss;
  }

  std::span<const float> result() override { return plan_.averaging ? average_ : weights_; }

  void list_state(State& state) override {
    state.add("weights", weights_);
    state.add("average", average_);
    rule_->list_state(state);
  }

 private:
  void scale_gradient(const Piece& piece, double factor) {
    kernels::scale(static_cast<float>(factor), &gradient_[piece.first], piece.count);
  }

  void slow_biases() {
    for (const Piece& piece : pieces_) {
      if (!piece.penalised) scale_gradient(piece, plan_.bias_rate);
    }
  }

  void clip_gradient(const Update& step) {
    step.for_each_piece([&](std::size_t i) {
      const float* piece = &gradient_[pieces_[i].first];
      piece_squares_[i] = kernels::dot(piece, piece, pieces_[i].count);
    });
    const double norm =
        std::sqrt(std::accumulate(piece_squares_.begin(), piece_squares_.end(), 0.0));
    if (norm <= *plan_.clip) return;
    step.for_each_piece([&](std::size_t i) { scale_gradient(pieces_[i], *plan_.clip / norm); });
  }

  Objective& objective_;
  InPlaceObjective* in_place_ = dynamic_cast<InPlaceObjective*>(&objective_);
  std::unique_ptr<UpdateRule> rule_;
  Plan plan_;
  ThreadPool& pool_;
  std::vector<Piece> pieces_;
  std::vector<double> piece_squares_;
  Buffer<float> weights_;
  Buffer<float> gradient_;
  Buffer<float> average_;
  bool textbook_;
};

}  // namespace

std::unique_ptr<Stepper> make_dense_stepper(Objective& objective, std::span<const float> start,
                                            std::unique_ptr<UpdateRule> rule, const Plan& plan,
                                            ThreadPool& pool) {
  return std::make_unique<DenseStepper>(objective, start, std::move(rule), plan, pool);
}

}  // namespace schuss
