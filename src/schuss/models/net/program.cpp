#include "schuss/models/net/program.h"

#include <algorithm>
#include <bit>

#include "schuss/kernels/arrays.h"

namespace schuss::net {
namespace {

// A group's values fill part of a second-level cache, and a slab's part of a third-level one.
constexpr std::size_t kGroupFloats = 96 << 10;
constexpr std::size_t kSlabFloats = 2 << 20;
constexpr std::size_t kMostGroupRows = 64;

// Less work than this is not worth handing to another thread.
constexpr std::size_t kLeastTaskCycles = 12'000;

}  // namespace

Value Program::value(Shape shape, bool has_gradient) {
  storage_.push_back({shape.size()});
  return {static_cast<int>(storage_.size() - 1), shape, has_gradient};
}

Value Program::in_place_of(const Value& x) {
  const Value y = value(x.shape, x.has_gradient);
  storage_.back().replaces = x.id;
  return y;
}

// The phase that a per-group step would join now.
std::size_t Program::open_phase() const {
  return phases_.size() - (phases_.empty() || phases_.back().per_slab ? 0 : 1);
}

void Program::offer_remake(const Value& value, std::function<Value()> remake) {
  remakes_[value.id] = {std::move(remake), value, open_phase()};
}

Value Program::recall(const Value& value) {
  if (!can_remake(value)) return value;
  Remake& remake = remakes_[value.id];
  if (remake.phase != open_phase()) remake.latest = remake.make();
  remake.phase = open_phase();
  return {remake.latest.id, value.shape, value.has_gradient};
}

GradientSlot Program::gradient_slot(std::size_t offset, std::size_t size) {
  const GradientSlot slot = {offset, slot_floats_, size};
  if (!training_) return slot;
  slot_floats_ += round_up(size, kAlignedFloats);
  constexpr std::size_t kPiece = 2048;  // Stays in the first-level cache while tasks add to it.
  for (std::size_t i = 0; i < size; i += kPiece) {
    slots_.push_back({offset + i, slot.task_offset + i, std::min(kPiece, size - i)});
  }
  return slot;
}

void Program::per_group(std::vector<Value> values, Step step, std::size_t multiply_adds) {
  // A rough cost, for task_count: the arithmetic, the call, and the memory traffic.
  cycles_per_row_ += multiply_adds / 24 + 20;
  for (const Value& value : values) cycles_per_row_ += value.size() / 8;
  if (open_phase() == phases_.size()) phases_.push_back({false});
  phases_.back().steps.push_back({std::move(step), std::move(values)});
}

void Program::per_slab(std::vector<Value> values, Step step) {
  phases_.push_back({true, {{std::move(step), std::move(values)}}});
}

void Program::at_end(const std::vector<Value>& values, Step step) {
  end_values_.insert(end_values_.end(), values.begin(), values.end());
  end_steps_.push_back(std::move(step));
}

void Program::want_group_rows(std::size_t rows) {
  // Earlier steps on large images should not be pushed out of the cache for the last one's sake.
  const auto overflows = [&](const Entry& entry) {
    return std::ranges::any_of(
        entry.values, [&](const Value& value) { return value.size() * rows > 8 * kGroupFloats; });
  };
  std::vector<Entry>& steps = phases_.back().steps;
  if (!training_ && rows > phases_.back().group_rows && !overflows(steps.back()) &&
      std::ranges::any_of(steps, overflows)) {
    Phase next = {false, {std::move(steps.back())}};
    steps.pop_back();
    phases_.push_back(std::move(next));
  }
  phases_.back().group_rows = std::max(phases_.back().group_rows, rows);
}

void Program::on_new_weights(std::size_t size, std::function<void(const float*)> prepare) {
  prepared_values_ += size;
  preparations_.push_back(std::move(prepare));
}

void Program::on_finished_step(std::function<void(float*)> finish) {
  finishes_.push_back(std::move(finish));
}

void Program::link() {
  if (training_) per_slab(end_values_, [](const Group& slab) { slab.program_.end_slab(slab); });
  const std::size_t slab_floats = place_values();
  const std::size_t fitting =
      std::max(kSlabFloats, fetched_weights_) / std::max<std::size_t>(slab_floats, 1);
  slab_rows_ = whole_batch_ ? rows_ : std::min(rows_, std::clamp<std::size_t>(fitting, 64, 4096));
  least_group_rows_ = slab_rows_;
  for (Phase& phase : phases_) {
    if (phase.per_slab) continue;
    const std::size_t cached =
        kGroupFloats / std::max<std::size_t>(phase.group_floats + phase.slab_floats, 1);
    phase.group_rows = std::min({std::max(phase.group_rows, cached), kMostGroupRows, slab_rows_});
    group_floats_ = std::max(group_floats_, phase.group_floats * phase.group_rows);
    least_group_rows_ = std::min(least_group_rows_, phase.group_rows);
  }
  scratch_floats_ = round_up(scratch_floats_, kAlignedFloats) + kAlignedFloats;
  slab_memory_ = Buffer<float>(slab_floats * slab_rows_);
  task_sums_ = Buffer<float>(slot_floats_ * task_count(slab_rows_));
}

// A task's sums cost about a cycle a value to add up, which should stay small beside its work.
std::size_t Program::task_count(std::size_t rows) const {
  constexpr std::size_t kMostSumFloats = 64 << 20;
  const std::size_t worthwhile =
      rows * cycles_per_row_ / std::max(kLeastTaskCycles, 8 * slot_floats_);
  const std::size_t most =
      std::min({most_tasks(rows), kMostSumFloats / std::max<std::size_t>(slot_floats_, 1)});
  return std::bit_floor(std::max<std::size_t>(std::min(worthwhile, most), 1));
}

void Program::set_weights(const float* weights, ThreadPool& pool) {
  const std::size_t grain = prepared_values_ < 2 * kLeastTaskCycles ? preparations_.size() + 1 : 1;
  pool.run_ranges(preparations_.size(), grain, [&](std::size_t first, std::size_t count) {
    for (std::size_t i = first; i < first + count; ++i) preparations_[i](weights);
  });
}

void Program::run(const Pass& pass) {
  while (thread_memory_.size() < static_cast<std::size_t>(pass.pool.threads())) {
    thread_memory_.emplace_back(scratch_floats_ + group_floats_);
  }
  const std::size_t rows = pass.batch.rows.size();
  const std::size_t slabs = divide_up(rows, slab_rows_);
  for (std::size_t index = 0; index < slabs; ++index) {
    const Share slab(rows, slabs, index);
    run_slab(pass, slab.first, slab.count);
  }
}

// A lone task may add straight to the target, unless a later group must still read it as weights.
bool Program::adds_directly(const Pass& pass, std::size_t rows) const {
  return task_count(rows) == 1 && (pass.target != pass.weights || rows <= least_group_rows_);
}

void Program::run_slab(const Pass& pass, std::size_t first, std::size_t rows) {
  const std::size_t tasks = task_count(rows);
  const bool direct = !training_ || adds_directly(pass, rows);
  for (const Phase& phase : phases_) {
    const std::size_t parts = phase.per_slab ? 1 : tasks;
    pass.pool.run(parts, [&](std::size_t task, int thread) {
      Group group(pass, *this);
      group.task = task;
      group.tasks = tasks;
      group.most_rows_ = phase.group_rows;
      group.thread_ = thread;
      group.alone_ = parts == 1;
      if (!direct && !phase.per_slab) group.sums_ = &task_sums_[task * slot_floats_];
      const Share own(rows, parts, task);
      const std::size_t groups = phase.per_slab ? 1 : divide_up(own.count, phase.group_rows);
      for (std::size_t index = 0; index < groups; ++index) {
        const Share share(own.count, groups, index);
        group.slab_row_ = own.first + share.first;
        group.first = first + group.slab_row_;
        group.rows = share.count;
        for (const Entry& entry : phase.steps) entry.run(group);
      }
    });
  }
}

void Program::end_slab(const Group& slab) {
  const std::size_t slots = adds_directly(slab.pass, slab.rows) ? 0 : slots_.size();
  const bool threaded =
      slab.tasks > 1 && (!end_steps_.empty() || slab.tasks * slot_floats_ >= kLeastTaskCycles);
  slab.for_each(slots + end_steps_.size(), threaded, [&](std::size_t index, float* /*scratch*/) {
    if (index >= slots) return end_steps_[index - slots](slab);
    const GradientSlot& slot = slots_[index];
    float* sums = &task_sums_[slot.task_offset];
    for (std::size_t task = 1; task < slab.tasks; ++task) {
      kernels::drain(1, sums + task * slot_floats_, sums, slot.size);
    }
    kernels::drain(1, sums, slab.pass.target + slot.offset, slot.size);
  });
}

void Program::finish_step(float* weights) {
  for (const auto& finish : finishes_) finish(weights);
}

}  // namespace schuss::net
