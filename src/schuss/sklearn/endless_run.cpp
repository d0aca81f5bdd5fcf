#include "schuss/sklearn/endless_run.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/denormals.h"
#include "schuss/base/random.h"
#include "schuss/base/stopwatch.h"
#include "schuss/train/optimizers.h"

namespace schuss::estimator {

EndlessRun::EndlessRun(Method method, Job& job, const Saved& saved)
    : method_(std::move(method)),
      relay_(job.model().objective(job.examples, job.pool), method_.uneven),
      batch_size_(method_.trainer.batch_size.value_or(1)) {
  constexpr std::size_t kEpochUpdates = 1 << 14;  // Only spaces the sweeps of lazy steppers.
  TrainerOptions& options = method_.trainer = with_optimizer_defaults(method_.trainer);
  Plan plan(options, kEpochUpdates * batch_size_);
  if (const auto after = job.options.average_after) {
    plan.averaging->first_update = *after - std::min(*after, job.learnt.parts_from + 1);
  }
  stepper_ = make_stepper(relay_.objective(), job.weights(), options, plan, own_pool_);

  const State state = list_state();
  const auto is_saved = [&](const State::Entry& entry) {
    const auto found = saved.find(entry.name);
    return found != saved.end() && found->second.size() == entry.bytes.size();
  };
  if (saved.size() != state.entries().size() || !std::ranges::all_of(state.entries(), is_saved)) {
    return;
  }
  for (const auto& [name, bytes] : state.entries()) {
    std::ranges::copy(std::as_bytes(std::span(saved.at(name))), bytes.begin());
  }
}

double EndlessRun::pass(Job& job, double penalty_factor) {
  Epoch& last = job.learnt.last;
  const std::uint64_t seed = method_.trainer.seed;
  if (!method_.trainer.no_shuffle && job.rows.size() > batch_size_) {
    Random(seed, Purpose::kShuffle, last.samples_seen).shuffle(std::span(job.rows));
  }
  relay_.exchange(job.model().objective(job.examples, job.pool), penalty_factor);
  const Batch all = {job.rows, seed, last.samples_seen};
  const Stopwatch clock;
  double polled_at = 0;
  double total = 0;
  for (std::size_t done = 0; done < job.rows.size();) {
    if (job.hooks.poll && clock.seconds() > polled_at + 0.05) {
      job.hooks.poll();
      polled_at = clock.seconds();
    }
    const Batch block = all.part(done, stepper_->block_batches() * batch_size_);
    const FlushDenormals flush;
    const double loss = stepper_->advance(block, updates_);
    if (!std::isfinite(loss)) report_divergence(job.options);
    total += loss * static_cast<double>(block.rows.size());
    updates_ += divide_up(block.rows.size(), batch_size_);
    done += block.rows.size();
  }
  last.samples_seen += job.rows.size();
  last.updates += divide_up(job.rows.size(), batch_size_);
  last.seconds += clock.seconds();
  return total / static_cast<double>(job.rows.size());
}

double EndlessRun::objective(double loss, double penalty_factor) {
  const double uneven = method_.uneven ? penalty_factor * method_.uneven->value(weights()) : 0;
  return method_.loss_unit * (loss + uneven);
}

State EndlessRun::list_state() {
  State state;
  state.add_number("updates", updates_);
  stepper_->list_state(state);
  return state;
}

EndlessRun::Saved EndlessRun::save() {
  Saved saved;
  const State state = list_state();
  for (const auto& [name, bytes] : state.entries()) {
    saved[name].assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  return saved;
}

}  // namespace schuss::estimator
