#include "schuss/train/steppers/fed_steps.h"

#include <algorithm>
#include <cmath>

#include "schuss/kernels/arrays.h"
#include "schuss/optim/sparse_objective.h"
#include "schuss/train/optimizers.h"
#include "schuss/train/steppers/summed_objective.h"

namespace schuss {
namespace {

void average_over(Communicator& ranks, std::span<float> values) {
  if (ranks.size() == 1 || values.empty()) return;
  ranks.sum(values);
  kernels::scale(1 / static_cast<float>(ranks.size()), values.data(), values.size());
}

// Follows the feed from window to window.
class WindowObjective final : public SparseObjective {
 public:
  WindowObjective(Feed& feed, const SparseObjective& like, std::size_t twin)
      : feed_(feed), like_(like), twin_(twin) {}

  const Layout& layout() const override { return like_.layout(); }
  double weights_per_example() const override { return like_.weights_per_example(); }

  double visit(const Batch& rows, Sink& sink) override {
    return static_cast<SparseObjective&>(feed_.objective(twin_)).visit(rows, sink);
  }

  std::unique_ptr<SparseObjective> twin() const override {
    return like_.twin() ? std::make_unique<WindowObjective>(feed_, like_, ++twins_) : nullptr;
  }

 private:
  Feed& feed_;
  const SparseObjective& like_;
  std::size_t twin_;
  mutable std::size_t twins_ = 0;
};

// Gives all ranks one result to the last bit, so that they all decide alike when to stop.
class AgreeingStepper : public Stepper {
 public:
  AgreeingStepper(std::unique_ptr<Stepper> own, Communicator& ranks)
      : own_(std::move(own)), ranks_(ranks) {}

  std::size_t block_batches() const override { return own_->block_batches(); }
  double advance(const Batch& block, std::uint64_t update) override {
    return own_->advance(block, update);
  }
  void list_state(State& state) override { own_->list_state(state); }

  std::span<const float> result() override {
    const std::span<const float> own = own_->result();
    if (ranks_.size() == 1) return own;
    result_.assign(own.begin(), own.end());
    average_over(ranks_, result_);
    return result_;
  }

 protected:
  std::unique_ptr<Stepper> own_;
  Communicator& ranks_;

 private:
  std::vector<float> result_;
};

// Sending a weight costs about as much as updating it, so the work between two averages should
// touch many times more weights than there are.
std::uint64_t updates_between_averages(const SparseObjective& objective, const Plan& plan) {
  constexpr double kWorkPerWeight = 16;
  constexpr double kLeastRows = 1024;
  if (plan.merge_every) return *plan.merge_every;
  const double rows = kWorkPerWeight * static_cast<double>(objective.layout().size()) /
                      objective.weights_per_example();
  return divide_up(std::llround(std::max(rows, kLeastRows)), plan.batch_size);
}

class LocalStepper final : public AgreeingStepper {
 public:
  LocalStepper(Feed& feed, std::unique_ptr<SparseObjective> objective, std::span<const float> start,
               const TrainerOptions& options, const Plan& plan, ThreadPool& pool)
      : AgreeingStepper(make_stepper(*objective, start, options, plan, pool), feed.ranks()),
        feed_(feed),
        objective_(std::move(objective)),
        plan_(plan),
        interval_(updates_between_averages(*objective_, plan)) {
    own_->list_state(state_);
  }

  // Ranks wait for each other after every block.
  std::size_t block_batches() const override {
    return std::max<std::size_t>(own_->block_batches(), ranks_.size() > 1 ? interval_ : 0);
  }

  double advance(const Batch& block, std::uint64_t update) override {
    const std::uint64_t epoch = block.position / feed_.rows();
    const std::size_t place = block.position % feed_.rows();
    const std::size_t end = turns_among(place + block.rows.size(), ranks_.rank(), ranks_.size());
    const std::uint64_t last =
        update + divide_up(block.rows.size(), plan_.batch_size * ranks_.size());
    double loss = 0;
    for (std::size_t first = place / ranks_.size(); update < last;) {
      const std::size_t batches =
          std::min({own_->block_batches(), last - update, interval_ - update % interval_});
      // A rank that is one row short repeats its last, as all must make the same number of updates.
      const bool repeats = first == end;
      const auto rows =
          repeats ? feed_.take(epoch, first - 1, 1)
                  : feed_.take(epoch, first, std::min(batches * plan_.batch_size, end - first));
      const std::uint64_t position = epoch * feed_.rows() + first * ranks_.size() + ranks_.rank();
      const double mean = own_->advance({rows, block.seed, position, ranks_.size()}, update);
      if (!repeats) loss += mean * static_cast<double>(rows.size());
      first += rows.size();
      update += divide_up(rows.size(), plan_.batch_size);
      if (update % interval_ == 0 || update % plan_.updates_per_epoch == 0) {
        for (const std::span<float> values : state_.floats()) average_over(ranks_, values);
      }
    }
    return ranks_.sum_of(loss) / static_cast<double>(block.rows.size());
  }

 private:
  Feed& feed_;
  std::unique_ptr<SparseObjective> objective_;
  Plan plan_;
  std::uint64_t interval_;
  State state_;
};

bool steps_locally(const Feed& feed, const Objective& like, const TrainerOptions& options) {
  const std::uint64_t batch = options.batch_size.value_or(1);
  return dynamic_cast<const SparseObjective*>(&like) != nullptr &&
         options.optimizer != "second-order" && batch <= feed.largest_batch() &&
         batch < divide_up(feed.rows(), feed.ranks().size());
}

}  // namespace

std::size_t count_replicas(const Feed& feed, const Objective& like, const TrainerOptions& options) {
  return steps_locally(feed, like, options) ? feed.ranks().size() : 1;
}

Steps make_fed_steps(Feed& feed, const Objective& like, std::span<const float> start,
                     const TrainerOptions& options, ThreadPool& pool) {
  if (options.sampling.value_or("shuffle") != "shuffle") {
    throw UsageError("--sampling {} needs all the rows in the memory of one process",
                     *options.sampling);
  }
  const std::size_t replicas = count_replicas(feed, like, options);
  const Plan plan(options, feed.pipe_epoch().value_or(divide_up(feed.rows(), replicas)));
  const bool fits = plan.batch_size <= feed.largest_batch();
  const bool shuffles = !options.no_shuffle && plan.updates_per_epoch > 1;
  using enum Feed::Order::Kind;
  feed.start({shuffles ? (plan.merge_every ? kShuffleInRuns : kShuffle) : kAsStored, options.seed,
              fits ? plan.batch_size : 1});

  Steps steps = {plan, plan.batch_size * replicas,
                 make_summed_objective(feed, like, fits ? plan.batch_size : 0)};
  if (steps_locally(feed, like, options)) {
    auto objective =
        std::make_unique<WindowObjective>(feed, static_cast<const SparseObjective&>(like), 0);
    steps.stepper =
        std::make_unique<LocalStepper>(feed, std::move(objective), start, options, plan, pool);
  } else {
    steps.stepper = std::make_unique<AgreeingStepper>(
        make_stepper(*steps.summed, start, options, plan, pool), feed.ranks());
  }
  return steps;
}

}  // namespace schuss
