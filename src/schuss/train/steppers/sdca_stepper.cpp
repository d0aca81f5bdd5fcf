#include "schuss/train/steppers/sdca_stepper.h"

#include "schuss/base/error.h"
#include "schuss/kernels/arrays.h"
#include "schuss/train/steppers/lazy_stepper.h"

namespace schuss {
namespace {

class SdcaStepper final : public Stepper {
 public:
  SdcaStepper(std::unique_ptr<SparseObjective> dual, std::span<const float> start, Plan plan,
              ThreadPool& pool)
      : dual_(std::move(dual)) {
    plan.penalty = {};
    sgd_ = make_lazy_stepper(*dual_, start, plan, pool);
  }

  std::size_t block_batches() const override { return sgd_->block_batches(); }
  double advance(const Batch& block, std::uint64_t update) override {
    return sgd_->advance(block, update);
  }
  std::span<const float> result() override { return sgd_->result(); }

  void list_state(State& state) override {
    sgd_->list_state(state);
    dual_->list_state(state);
  }

 private:
  std::unique_ptr<SparseObjective> dual_;
  std::unique_ptr<Stepper> sgd_;
};

}  // namespace

std::unique_ptr<Stepper> make_sdca(const SparseObjective& objective, std::span<const float> start,
                                   const Plan& plan, ThreadPool& pool) {
  auto dual = objective.dual(static_cast<double>(plan.batch_size) /
                             (plan.penalty.l2 * static_cast<double>(plan.rows)));
  if (!dual) {
    throw UsageError(
        "--optimizer sdca needs a linear classifier other than perceptron, and all the rows in the "
        "memory of one process");
  }
  for (const Piece& piece : objective.layout().pieces()) {
    if (piece.penalised && kernels::count_non_zero(&start[piece.first], piece.count) > 0) {
      throw UsageError("--optimizer sdca starts from zero weights, so it cannot go with --init");
    }
  }
  return std::make_unique<SdcaStepper>(std::move(dual), start, plan, pool);
}

}  // namespace schuss
