#include "schuss/train/steppers/lazy_stepper.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "schuss/base/buffer.h"
#include "schuss/kernels/arrays.h"
#include "schuss/optim/update_rule.h"
#include "schuss/train/steppers/batch_collector.h"

namespace schuss {
namespace {

// The mean is a difference of terms that grow as 1 / scale, so folding must come long before
// overflow would call for it.
constexpr double kLeastScale = 1.0 / 64;
constexpr double kLeastMeanScale = 1e-8;
// Stands in for zero where rate * l2 reaches 1, as the scale must stay positive.
constexpr double kLeastDecay = 1e-6;
constexpr float kKeptPull = 0.875F;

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
  Sink::Terms advance(double rate, Penalty penalty, double share) {
    const kernels::Reading before = reading();
    scale *= std::max(1 - rate * penalty.l2, kLeastDecay);
    const double step = rate / scale;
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

// One copy of the stored values, and what a thread needs to update it.
struct Copy {
  Buffer<float> stored;     // v
  Buffer<float> mean_base;  // A
  std::unique_ptr<SparseObjective> twin;
  std::vector<RowIndex> rows;
  double loss = 0;
};

class LazyStepper final : public Stepper {
 public:
  LazyStepper(SparseObjective& objective, std::span<const float> start, const Plan& plan,
              ThreadPool& pool)
      : objective_(objective),
        plan_(plan),
        pool_(pool),
        pieces_(objective.layout().pieces()),
        steps_(std::min(sparse_block_batches(objective, plan), plan.updates_per_epoch)) {
    for (std::size_t i = 0; i < (plan.merge_every ? plan.batch_size : 1); ++i) {
      copies_.push_back({Buffer<float>(start), Buffer<float>(plan.averaging ? start.size() : 0),
                         i > 0 ? objective.twin() : nullptr});
    }
    result_ = {Buffer<float>(start.size()), Buffer<float>(copies_[0].mean_base.size())};
    if (plan.batch_size > copies_.size() || plan.clip) collector_.emplace(objective, plan_);
  }

  std::size_t block_batches() const override { return steps_.size(); }

  double advance(const Batch& block, std::uint64_t update) override {
    const double loss = collector_ ? by_batches(block, update) : by_examples(block, update);
    return loss / static_cast<double>(block.rows.size());
  }

  std::span<const float> result() override { return write_result(result_); }
  std::span<const float> last_result() override { return write_result(copies_[0]); }

  void list_state(State& state) override {
    for (std::size_t i = 0; i < copies_.size(); ++i) {
      state.add(fmt::format("stored.{}", i), copies_[i].stored);
      state.add(fmt::format("mean_base.{}", i), copies_[i].mean_base);
    }
    state.add("lenses", lenses_);
  }

 private:
  // The gradient goes straight into the stored values.
  double by_examples(const Batch& block, std::uint64_t update) {
    const std::size_t copies = copies_.size();
    double loss = 0;
    for (std::size_t done = 0; done < block.rows.size();) {
      const std::size_t most = std::min({divide_up(block.rows.size() - done, copies), steps_.size(),
                                         updates_until_sweep(update)});
      std::size_t count = 0;
      do {
        steps_[count++] = next_step(update++);
      } while (count < most && !out_of_range());

      const Batch part = block.part(done, count * copies);
      const std::size_t tasks = copies_.back().twin ? copies : 1;
      pool_.run(tasks, [&](std::size_t task, int /*thread*/) {
        for (std::size_t i = task; i < copies; i += tasks) descend(i, part);
      });
      for (const Copy& copy : copies_) loss += copy.loss;
      done += part.rows.size();
      sweep_if_due(update);
    }
    return loss;
  }

  void descend(std::size_t index, Batch part) {
    Copy& copy = copies_[index];
    if (copies_.size() > 1) {
      copy.rows.resize((part.rows.size() + copies_.size() - 1 - index) / copies_.size());
      for (std::size_t i = 0; i < copy.rows.size(); ++i)
        copy.rows[i] = part.rows[i * copies_.size() + index];
      part.rows = copy.rows;
    }
    Sink sink({.stored = copy.stored.data(),
               .steps = steps_.data(),
               .step_stride = 1,
               .target = copy.stored.data(),
               .second_target = copy.mean_base.data(),
               .caution = plan_.automatic_rate ? static_cast<float>(1 / plan_.bias_rate) : 0});
    copy.loss = (copy.twin ? *copy.twin : objective_).visit(part, sink);
  }

  double by_batches(const Batch& block, std::uint64_t update) {
    const auto apply = [&](SparseGradient& gradient, float factor) {
      const Sink::Step step = next_step(update++);
      float* stored = copies_[0].stored.data();
      float* base = plan_.averaging ? copies_[0].mean_base.data() : nullptr;
      gradient.drain([=](std::size_t i, float sum, bool penalised) {
        stored[i] += step[penalised].step * factor * sum;
        if (base != nullptr) base[i] += step[penalised].second_step * factor * sum;
      });
      sweep_if_due(update);
      collector_->set_reading(true, lenses_[1].reading());
    };
    collector_->set_reading(true, lenses_[1].reading());
    return collector_->run(block, copies_[0].stored, std::cref(apply));
  }

  Sink::Step next_step(std::uint64_t update) {
    const double rate = plan_.schedule.rate_at(update);
    const double share = plan_.averaging ? plan_.averaging->share(update) : 1;
    return {lenses_[0].advance(rate * plan_.bias_rate, {}, share),
            lenses_[1].advance(rate, plan_.penalty, share)};
  }

  std::span<const float> write_result(Copy& into) {
    for_each_piece(pieces_, pool_, [&](std::size_t index) {
      merge(pieces_[index], into);
      plan_.averaging ? write_mean(pieces_[index], into) : write_weights(pieces_[index], 0, into);
    });
    return plan_.averaging ? into.mean_base : into.stored;
  }

  // Sweeps depend on the updates made alone, so no result depends on where blocks end.
  std::uint64_t updates_until_sweep(std::uint64_t updates) const {
    const std::uint64_t interval = plan_.merge_every.value_or(plan_.updates_per_epoch);
    return std::min(interval - updates % interval,
                    plan_.updates_per_epoch - updates % plan_.updates_per_epoch);
  }

  bool out_of_range() const {
    return lenses_[1].scale < kLeastScale || lenses_[1].mean_scale < kLeastMeanScale;
  }

  // Merges the copies, and folds the scalars into them, which leaves the weights as they are.
  void sweep_if_due(std::uint64_t updates) {
    const bool forgets = plan_.penalty.l1 > 0 && updates % plan_.updates_per_epoch == 0;
    const bool folds = forgets || out_of_range();
    if (!folds && !(plan_.merge_every && updates % *plan_.merge_every == 0)) return;

    const bool has_mean = plan_.averaging && plan_.averaging->share(updates) < 1;
    const float kept_pull = forgets ? kKeptPull : 1;
    for_each_piece(pieces_, pool_, [&](std::size_t index) {
      const Piece& piece = pieces_[index];
      merge(piece, copies_[0]);
      if (folds && has_mean) write_mean(piece, copies_[0]);
      if (folds) write_weights(piece, kept_pull, copies_[0]);
      for (Copy& copy : std::span(copies_).subspan(1)) blend(piece, 1, copies_[0], 0, copy);
    });
    if (!folds) return;
    for (Lens& lens : lenses_) {
      const auto [scale, threshold] = lens.reading();
      lens = {.threshold = kept_pull * scale * threshold, .mean_share = has_mean ? 0.0 : 1.0};
    }
  }

  // to = a * from + b * to
  static void blend(const Piece& piece, float a, const Copy& from, float b, Copy& to) {
    kernels::blend(a, &from.stored[piece.first], b, &to.stored[piece.first], piece.count);
    if (to.mean_base.empty()) return;
    kernels::blend(a, &from.mean_base[piece.first], b, &to.mean_base[piece.first], piece.count);
  }

  void merge(const Piece& piece, Copy& into) const {
    if (copies_.size() == 1 && &into == copies_.data()) return;
    const float share = 1 / static_cast<float>(copies_.size());
    for (const Copy& copy : copies_)
      blend(piece, share, copy, &copy == copies_.data() ? 0 : 1, into);
  }

  // Turns v into the weights, plus `kept_pull` times what the threshold takes from them.
  void write_weights(const Piece& piece, float kept_pull, Copy& copy) const {
    const auto [scale, threshold] = lenses_[piece.penalised].reading();
    const std::span<float> values = std::span(copy.stored).subspan(piece.first, piece.count);
    if (threshold == 0) return kernels::scale(scale, values.data(), piece.count);
    for (float& v : values) {
      const float taken = std::min(std::max(v, -threshold), threshold);
      v = scale * (v - taken) + kept_pull * scale * taken;
    }
  }

  // Turns A into the mean.
  void write_mean(const Piece& piece, Copy& copy) const {
    const Lens& lens = lenses_[piece.penalised];
    for (std::size_t i = piece.first; i < piece.first + piece.count; ++i) {
      copy.mean_base[i] = static_cast<float>(
          lens.mean_scale * (copy.mean_base[i] + lens.mean_share * copy.stored[i]));
    }
  }

  SparseObjective& objective_;
  Plan plan_;
  ThreadPool& pool_;
  std::vector<Piece> pieces_;
  std::vector<Sink::Step> steps_;
  std::optional<BatchCollector> collector_;

  std::vector<Copy> copies_;
  std::array<Lens, 2> lenses_;  // For tensors that are not penalised, and for those that are.
  Copy result_;
};

}  // namespace

std::unique_ptr<Stepper> make_lazy_stepper(SparseObjective& objective, std::span<const float> start,
                                           const Plan& plan, ThreadPool& pool) {
  return std::make_unique<LazyStepper>(objective, start, plan, pool);
}

}  // namespace schuss
