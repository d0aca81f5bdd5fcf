#include "schuss/train/lazy_stepper.h"

#include <algorithm>
#include <array>
#include <vector>

#include "schuss/base/buffer.h"
#include "schuss/train/batch_collector.h"

namespace schuss {
namespace {

// The mean is a difference of terms that grow as 1 / scale, so folding must come long before
// overflow would call for it.
constexpr double kLeastScale = 1.0 / 64;
constexpr double kLeastMeanScale = 1e-8;
// Stands in for zero where gain * l2 reaches 1, as the scale must stay positive.
constexpr double kLeastDecay = 1e-6;

// The scalars that turn stored values into weights and their mean.
struct Lens {
  double scale = 1;
  double threshold = 0;
  double mean_scale = 1;
  double mean_share = 1;

  kernels::Reading reading() const {
    return {static_cast<float>(scale), static_cast<float>(threshold)};
  }

  // Moves on by one update, and says how that update reads and writes. `share` is the new weights'
  // share of the mean.
  Sink::Terms advance(double gain, Penalty penalty, double share) {
    const kernels::Reading before = reading();
    scale *= std::max(1 - gain * penalty.l2, kLeastDecay);
    const double step = gain / scale;
    threshold += step * penalty.l1;
    if (share == 1) {  // A is still zero.
      mean_share = scale;
      return {before, static_cast<float>(-step), 0};
    }
    const double keep_mean = mean_share * step;
    mean_scale *= 1 - share;
    mean_share += share * scale / mean_scale;
    return {before, static_cast<float>(-step), static_cast<float>(keep_mean)};
  }
};

class LazyStepper final : public Stepper {
 public:
  LazyStepper(SparseObjective& objective, std::span<const float> start, const Plan& plan)
      : objective_(objective),
        plan_(plan),
        pieces_(objective.layout().pieces()),
        block_batches_(sparse_block_batches(objective, plan)),
        stored_(start),
        mean_base_(plan.averaging ? start.size() : 0),
        result_(start.size()) {
    if (plan.batch_size > 1 || plan.clip) collector_.emplace(objective, plan_);
    steps_.reserve(block_batches_);
  }

  std::size_t block_batches() const override { return block_batches_; }

  double advance(const Batch& block, std::uint64_t update) override {
    const double loss = collector_ ? by_batches(block, update) : by_examples(block, update);
    return loss / static_cast<double>(block.rows.size());
  }

  std::span<const float> result() override {
    for (const Piece& piece : pieces_) {
      if (plan_.averaging) {
        write_mean(piece, result_);
      } else {
        write_weights(piece, 0, result_);
      }
    }
    return result_;
  }

  void list_state(State& state) override {
    state.add("stored", stored_);
    state.add("mean_base", mean_base_);
    state.add("lenses", lenses_);
  }

 private:
  // The gradient goes straight into the stored values.
  double by_examples(const Batch& block, std::uint64_t update) {
    double loss = 0;
    for (std::size_t done = 0; done < block.rows.size(); done += steps_.size()) {
      steps_.clear();
      do {
        steps_.push_back(next_step(update++));
      } while (done + steps_.size() < block.rows.size() && !must_fold(update));
      Sink sink({.stored = stored_.data(),
                 .steps = steps_.data(),
                 .step_stride = 1,
                 .target = stored_.data(),
                 .second_target = mean_base_.data()});
      loss += objective_.visit(block.part(done, steps_.size()), sink);
      if (must_fold(update)) fold(update);
    }
    return loss;
  }

  double by_batches(const Batch& block, std::uint64_t update) {
    const auto apply = [&](SparseGradient& gradient, float factor) {
      const Sink::Step step = next_step(update++);
      float* stored = stored_.data();
      float* base = mean_base_.empty() ? nullptr : mean_base_.data();
      gradient.drain([=](std::size_t i, float sum, bool penalised) {
        stored[i] += step[penalised].step * factor * sum;
        if (base != nullptr) base[i] += step[penalised].second_step * factor * sum;
      });
      if (must_fold(update)) fold(update);
      collector_->set_reading(true, lenses_[1].reading());
    };
    collector_->set_reading(true, lenses_[1].reading());
    return collector_->run(block, stored_, std::cref(apply));
  }

  Sink::Step next_step(std::uint64_t update) {
    const double gain = plan_.schedule.gain(update);
    const double share = plan_.averaging ? plan_.averaging->share(update) : 1;
    return {lenses_[0].advance(gain, {}, share), lenses_[1].advance(gain, plan_.penalty, share)};
  }

  // These depend on the updates made alone, so no result depends on where blocks end.
  bool forgets_pull(std::uint64_t updates) const {
    return plan_.penalty.l1 > 0 && updates % plan_.updates_per_epoch == 0;
  }
  bool must_fold(std::uint64_t updates) const {
    return lenses_[1].scale < kLeastScale || lenses_[1].mean_scale < kLeastMeanScale ||
           forgets_pull(updates);
  }

  // Multiplies the scalars in. The weights and their mean stay as they are.
  void fold(std::uint64_t updates) {
    const bool has_mean = plan_.averaging && plan_.averaging->share(updates) < 1;
    const float kept_pull = forgets_pull(updates) ? 0.875F : 1;
    for (const Piece& piece : pieces_) {
      if (has_mean) write_mean(piece, mean_base_);
      write_weights(piece, kept_pull, stored_);
    }
    for (Lens& lens : lenses_) {
      const auto [scale, threshold] = lens.reading();
      lens = {.threshold = kept_pull * scale * threshold, .mean_share = has_mean ? 0.0 : 1.0};
    }
  }

  // Writes the weights, plus `kept_pull` times what the threshold takes from them.
  void write_weights(const Piece& piece, float kept_pull, std::span<float> to) const {
    const auto [scale, threshold] = lenses_[piece.penalised].reading();
    for (std::size_t i = piece.first; i < piece.first + piece.count; ++i) {
      const float taken = std::min(std::max(stored_[i], -threshold), threshold);
      to[i] = scale * (stored_[i] - taken) + kept_pull * scale * taken;
    }
  }

  void write_mean(const Piece& piece, std::span<float> to) const {
    const Lens& lens = lenses_[piece.penalised];
    for (std::size_t i = piece.first; i < piece.first + piece.count; ++i) {
      to[i] = static_cast<float>(lens.mean_scale * (mean_base_[i] + lens.mean_share * stored_[i]));
    }
  }

  SparseObjective& objective_;
  Plan plan_;
  std::vector<Piece> pieces_;
  std::size_t block_batches_;
  std::optional<BatchCollector> collector_;
  std::vector<Sink::Step> steps_;

  Buffer<float> stored_;        // v
  Buffer<float> mean_base_;     // A
  std::array<Lens, 2> lenses_;  // For tensors that are not penalised, and for those that are.
  Buffer<float> result_;
};

}  // namespace

std::unique_ptr<Stepper> make_lazy_stepper(SparseObjective& objective, std::span<const float> start,
                                           const Plan& plan) {
  return std::make_unique<LazyStepper>(objective, start, plan);
}

}  // namespace schuss
